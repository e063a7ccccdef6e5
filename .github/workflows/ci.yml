name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    # A Debian container, because the runner image's own PostgreSQL lacks PostGIS.
    runs-on: ubuntu-latest
    container: python:3.14-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: .ci/run

  core:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, python: "3.15", numpy: numpy }
          - { os: windows-latest, python: "3.15", numpy: numpy }
          # The versions in the Windows installer of QGIS 3.40, where numpy's default integer has 32 bits.
          - { os: windows-latest, python: "3.12", numpy: numpy==1.26.4 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      # The directory name is the package name.
      - uses: actions/checkout@v7
        with:
          path: geovariate
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ${{ matrix.numpy }} scipy shapely pyproj scikit-learn matplotlib pytest pytest-xdist
      - run: python -m pytest -q -n auto geovariate/tests/core
