# The peers that `make bench` runs beside GeoVariate. Those only on PyPI are listed in peers.py.
name: geovariate-peers
channels:
  - conda-forge
dependencies:
  - r-base
  - r-gstat
  - r-rspectra
  - r-sf
  - r-spatialreg
  - r-spatstat
  - r-spdep
