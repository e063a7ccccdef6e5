"""Writes a compressed GeoTIFF with named bands, a strip at a time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal
from qgis.core import Qgis, QgsCoordinateReferenceSystem

from ...core.arrays import FloatArray
from ...core.progress import Progress
from ...core.spatial.grid import Grid
from ...core.threads import get_thread_count
from ..framework.gdal_errors import raise_gdal_errors
from ..inputs.raster_reader import GDAL_TYPES

_CREATION_OPTIONS = (
    "COMPRESS=DEFLATE",
    "ZLEVEL=1",
    "PREDICTOR=3",
    "INTERLEAVE=BAND",
    "BIGTIFF=IF_SAFER",
    "BLOCKYSIZE=16",
)


def write_geotiff(
    path: Path,
    grid: Grid,
    crs: QgsCoordinateReferenceSystem,
    band_names: Sequence[str],
    strips: Iterable[FloatArray],
    dtype: Any,
    progress: Progress,
) -> None:
    """Write a GeoTIFF.

    Args:
        path: The file to create.
        grid: Its cells.
        crs: Their CRS, which may be invalid.
        band_names: The bands' descriptions.
        strips: Values (bands, strip height, columns) from north to south, NaN for NoData.
        dtype: float32 or float64.
        progress: Receives the fraction written.

    Raises:
        OSError: If GDAL reports a failure.
    """
    options = [*_CREATION_OPTIONS, f"NUM_THREADS={get_thread_count()}"]
    data_type = GDAL_TYPES[np.dtype(dtype).name]
    driver = gdal.GetDriverByName("GTiff")
    with raise_gdal_errors():
        try:
            dataset = driver.Create(str(path), grid.columns, grid.rows, len(band_names), data_type, options)
            dataset.SetGeoTransform(grid.geotransform)
            if crs.isValid():
                dataset.SetProjection(crs.toWkt(Qgis.CrsWktVariant.PreferredGdal))
            for band_number, name in enumerate(band_names, start=1):
                dataset.GetRasterBand(band_number).SetDescription(name)
                dataset.GetRasterBand(band_number).SetNoDataValue(float("nan"))
            dataset.GetRasterBand(1).SetColorInterpretation(gdal.GCI_Undefined)  # or its legend says "(Gray)"
            row_offset = 0
            for strip in strips:
                progress(row_offset / grid.rows)
                strip_height = strip.shape[1]
                dataset.WriteRaster(
                    0, row_offset, grid.columns, strip_height, strip.astype(dtype, copy=False).tobytes()
                )
                dataset.FlushCache()
                row_offset += strip_height
        finally:
            dataset = None  # closes the file
