"""The conventions of NetCDF files that GDAL or QGIS do not apply."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
from osgeo import gdal

from ...core.arrays import FloatArray
from ...core.formatting import format_list
from ..framework.gdal_errors import raise_gdal_errors

_NUMBER_PATTERN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.IGNORECASE)


def has_degree_axes(dataset: gdal.Dataset) -> bool:
    """Return whether the axes of `dataset` are longitude and latitude. Without a grid mapping it has no CRS."""
    return any(text.lower().startswith(("degrees_e", "degree_e")) for text in dataset.GetMetadata().values())


def read_missing_values(band: gdal.Band) -> list[float]:
    """Return the CF attribute missing_value of `band`, which GDAL ignores if there is a _FillValue too."""
    return [float(text) for text in _NUMBER_PATTERN.findall(band.GetMetadataItem("missing_value") or "")]


def read_geotransform(dataset: gdal.Dataset) -> tuple[float, ...] | None:
    """Return the geotransform of any raster `dataset`, or None if it has none.

    GDAL 3.10 positions a NetCDF grid by its axes' actual_range, which a subset inherits from the whole globe. The
    axes' values are used instead.
    """
    geotransform = dataset.GetGeoTransform(can_return_null=True)
    variable = dataset.GetRasterBand(1).GetMetadataItem("NETCDF_VARNAME")
    if not (geotransform and variable and dataset.GetDriver().ShortName == "netCDF" and dataset.GetFileList()):
        return geotransform
    file_dataset = gdal.OpenEx(dataset.GetFileList()[0], gdal.OF_MULTIDIM_RASTER)
    root_group = file_dataset.GetRootGroup()
    if variable not in (root_group.GetMDArrayNames() or ()):
        return geotransform
    axes = [dimension.GetIndexingVariable() for dimension in root_group.OpenMDArray(variable).GetDimensions()[-2:]]
    metadata = dataset.GetMetadata()
    for axis in axes:
        if not (axis and axis.GetUnit().startswith("degree") and f"{axis.GetName()}#actual_range" in metadata):
            return geotransform
    y, x = (np.frombuffer(axis.Read(buffer_datatype=gdal.ExtendedDataType.Create(gdal.GDT_Float64))) for axis in axes)
    if min(len(x), len(y)) < 2 or (np.diff(x) <= 0).any():
        return geotransform
    cell_width = float(np.ptp(x)) / (len(x) - 1)
    cell_height = float(np.copysign(np.ptp(y), geotransform[5])) / (len(y) - 1)
    first_row_y = float(y.max() if cell_height < 0 else y.min())
    return float(x[0]) - cell_width / 2, cell_width, 0.0, first_row_y - cell_height / 2, 0.0, cell_height


def is_curvilinear(dataset: gdal.Dataset) -> bool:
    """Return whether two-dimensional longitudes and latitudes locate the cells of `dataset`, and no usable CRS does.

    A rotated pole counts as unusable, since a GeoTIFF cannot hold it.
    """
    source = dataset.GetMetadataItem("Y_DATASET", "GEOLOCATION")
    if not source or dataset.GetDriver().ShortName != "netCDF":
        return False
    if dataset.GetGeoTransform(can_return_null=True) and "DERIVINGCONVERSION" not in dataset.GetProjection():
        return False
    latitudes = gdal.Open(source)
    return bool(latitudes.RasterYSize == dataset.RasterYSize > 1 and latitudes.RasterXSize == dataset.RasterXSize > 1)


def read_geolocation(dataset: gdal.Dataset) -> FloatArray:
    """Return the longitudes and latitudes (rows, columns, 2) of a curvilinear `dataset`; NaN where they are missing."""
    arrays = []
    for key, limit in (("X_DATASET", 720), ("Y_DATASET", 90)):
        source = gdal.Open(dataset.GetMetadataItem(key, "GEOLOCATION"))
        band = source.GetRasterBand(1)
        values = np.frombuffer(band.ReadRaster(buf_type=gdal.GDT_Float64)).reshape(band.YSize, band.XSize)
        angles = values * (band.GetScale() or 1.0) + (band.GetOffset() or 0.0)
        arrays.append(np.where((values == band.GetNoDataValue()) | (np.abs(angles) > limit), np.nan, angles))
    return np.dstack(arrays)


def describe_subdatasets(path: str) -> str | None:
    """Return how to name each variable, if `path` is a file of several, which QGIS cannot open as one layer."""
    if not Path(path).is_file():
        return None
    try:
        with raise_gdal_errors():
            dataset = gdal.OpenEx(path, gdal.OF_RASTER)
            sources = [] if dataset.RasterCount else [source for source, _ in dataset.GetSubDatasets()]
    except OSError:
        return None
    if not sources:
        return None
    choices = format_list(sources, max_items=12, quote=False)
    return f"{Path(path).name} holds several variables. Give one of them: {choices}"
