"""The statistics, on numpy and scipy. Imports and runs without QGIS."""
