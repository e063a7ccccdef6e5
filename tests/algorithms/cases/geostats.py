import numpy as np

from geovariate.tests.algorithms.cases import Case
from geovariate.tests.helpers.rasters import make_raster


def write_raster_with_gap(directory):
    rows, columns = np.indices((10, 12))
    values = np.sin(rows / 3) + np.cos(columns / 4) + np.random.default_rng(0).normal(0, 0.1, rows.shape)
    values[3:6, 4:8] = -9999
    make_raster(directory / "gaps.tif", values[None], nodata=-9999)
    return {"INPUT": str(directory / "gaps.tif")}


BINS_FOLLOW_THE_EXTENT = {
    "test_shift_and_rotation": "default bins follow gstat's bounding box; test_geostats sets a cutoff"
}

CASES = [
    Case(
        "variogram",
        {"FIELD": "y", "EXPLANATORY": ["b"]},
        extends=None,
        tables=("OUTPUT",),
        exempt=BINS_FOLLOW_THE_EXTENT,
    ),
    Case("kriging", {"FIELD": "y", "MAX_POINTS": 20, "CELL_SIZE": 600}, result="predicted"),
    Case("fillgaps", {}, extends=None, inputs=write_raster_with_gap),
]
