# geovariate.core, the charts and the Qt6 widgets without QGIS, on the latest Python with the latest libraries.
# Used by `make test-core`.
name: geovariate-core
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - numpy
      - scipy
      - shapely
      - pyproj
      - scikit-learn
      - matplotlib
      - PyQt6
      - pytest
      - pytest-xdist
