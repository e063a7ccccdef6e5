# The development environment. `make` builds it; conda or mamba can read it too.
name: geovariate
channels:
  - conda-forge
dependencies:
  - qgis=3.44
  - python>=3.12
  - sqlite>=3.45  # the solver may otherwise pick one that is too old for GDAL
  - numpy
  - scipy
  - shapely>=2
  - pyproj
  - matplotlib-base
  - scikit-learn
  - pytest
  - pytest-cov
  - pytest-xdist
  - bandit
  - pip
  - setuptools
  - pip:
      - mypy==2.5.0
      - ruff==0.17.9
