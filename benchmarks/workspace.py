"""The input and output files of one case, and generators of simulated coordinates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from osgeo import gdal

gdal.UseExceptions()

# Simulated data lie in this square of UTM zone 31N, in metres.
EXTENT_ORIGIN = np.array([450_000.0, 5_000_000.0])
EXTENT_WIDTH = 100_000.0
EXTENT_CRS = "EPSG:32631"

CLUSTER_COUNT = 60
CLUSTER_STD_RANGE = (500, 6000)
STRIP_ROW_COUNT = 256  # the default tile height of a GeoTIFF
OUTPUT_EXTENSIONS = {
    "RASTER": "tif",
    "PREDICTION_RASTER": "tif",
    "MODEL_FILE": "gvmodel",
    "REPORT": "html",
    "WEIGHTS_FILE": "gal",
    "MATRIX_FILE": "mtx",
}


@dataclass(frozen=True)
class Workspace:
    """The temporary directory of one case."""

    directory: Path

    def get_output_path(self, output_name: str) -> Path:
        """Return the path to which the tool writes the output `output_name`."""
        return self.directory / f"{output_name}.{OUTPUT_EXTENSIONS.get(output_name, 'gpkg')}"

    def write_layer(
        self, geometries: Any, columns: Mapping[str, NDArray[Any]], crs: str = EXTENT_CRS, name: str = "input"
    ) -> Path:
        """Write a GeoPackage and return its path.

        Args:
            geometries: Shapely geometries (n,), or point coordinates (n, 2).
            columns: Numeric fields (n,) by name.
            crs: Authority code of the CRS.
            name: Layer name and file stem.
        """
        if np.ndim(geometries) == 2:
            geometries = shapely.points(geometries)
        csv_path = self.directory / f"{name}.csv"
        layer_path = self.directory / f"{name}.gpkg"
        field_values = [column.tolist() for column in columns.values()]
        rows = zip(shapely.to_wkb(geometries, hex=True), *field_values, strict=True)
        with csv_path.open("w") as file:
            file.writelines(",".join(map(str, row)) + "\n" for row in [("shape", *columns), *rows])
        source = gdal.OpenEx(str(csv_path), open_options=["GEOM_POSSIBLE_NAMES=shape", "KEEP_GEOM_COLUMNS=NO"])
        options = ["-mapFieldType", "String=Real", "-a_srs", crs, "-nlt", geometries[0].geom_type, "-nln", name]
        gdal.VectorTranslate(str(layer_path), source, options=options)
        return layer_path

    def write_raster(self, bands: NDArray[Any], geotransform: tuple[float, ...], crs: str, name: str = "input") -> Path:
        """Write a tiled GeoTIFF and return its path.

        Args:
            bands: uint16 or float64 values (bands, rows, columns).
            geotransform: GDAL's six affine coefficients.
            crs: Authority code of the CRS.
            name: File stem.
        """
        path = self.directory / f"{name}.tif"
        band_count, row_count, column_count = bands.shape
        data_type = gdal.GDT_UInt16 if bands.dtype == np.uint16 else gdal.GDT_Float64
        driver = gdal.GetDriverByName("GTiff")
        dataset = driver.Create(str(path), column_count, row_count, band_count, data_type, ["TILED=YES"])
        dataset.SetGeoTransform(geotransform)
        dataset.SetProjection(crs)
        for first_row in range(0, row_count, STRIP_ROW_COUNT):
            strip = bands[:, first_row : first_row + STRIP_ROW_COUNT]
            dataset.WriteRaster(0, first_row, column_count, strip.shape[1], strip.tobytes())
        return path


def make_columns(X: NDArray[np.float64], prefix: str = "x") -> dict[str, NDArray[np.float64]]:
    """Return the columns of `X` (n, p) by name: `prefix` followed by the column index."""
    return {f"{prefix}{index}": column for index, column in enumerate(X.T)}


def make_uniform_points(point_count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return coordinates (point_count, 2) that `rng` draws uniformly from the extent."""
    return rng.uniform(EXTENT_ORIGIN, EXTENT_ORIGIN + EXTENT_WIDTH, (point_count, 2))


def make_clustered_points(point_count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return coordinates (point_count, 2) that `rng` draws from a mixture of isotropic Gaussians."""
    centres = rng.uniform(0, EXTENT_WIDTH, (CLUSTER_COUNT, 2))
    standard_deviations = rng.uniform(*CLUSTER_STD_RANGE, CLUSTER_COUNT)
    cluster_indices = rng.integers(0, CLUSTER_COUNT, point_count)
    offsets = rng.normal(size=(point_count, 2)) * standard_deviations[cluster_indices, None]
    return centres[cluster_indices] + offsets + EXTENT_ORIGIN
