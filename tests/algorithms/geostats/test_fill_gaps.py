"""The tool `fillgaps`, through QGIS."""

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.geostats import make_lattice, simulate_exponential_field
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.rasters import make_raster, read_bands

TRANSFORM = (500_000, 10, 0, 5_000_000, 0, -20)
ROWS, COLUMNS = make_lattice(12, 14).T
TRUTH = simulate_exponential_field(np.c_[COLUMNS, 2 * ROWS], np.random.default_rng(0), 10)
IS_GAP = (np.hypot(ROWS - 5, COLUMNS - 4) < 2.5) | (COLUMNS == 13)


@pytest.fixture
def raster(tmp_path):
    make_raster(tmp_path / "in.tif", np.where(IS_GAP, -9999, TRUTH).reshape(1, 12, 14), TRANSFORM, nodata=-9999)
    return str(tmp_path / "in.tif")


def test_gaps_equal_the_kriging_of_cell_centres_and_other_cells_keep_their_values(raster, tmp_path):
    bands = read_bands(run_tool("fillgaps", INPUT=raster, RASTER=tmp_path / "out.tif")["RASTER"])[0]
    points = shapely.points(500_005 + 10 * COLUMNS, 4_999_990 - 20 * ROWS)
    layers = {
        "INPUT": make_layer({"v": TRUTH[~IS_GAP]}, points[~IS_GAP]),
        "PREDICT_AT": make_layer({"v": TRUTH}, points),
    }
    expected = read_columns(run_tool("kriging", **layers, FIELD="v", PREDICTIONS=TEMPORARY)["PREDICTIONS"])
    for name, image in bands.items():
        assert_allclose(image.ravel(), expected[name], atol=1e-6)
    assert_array_equal(bands["predicted"].ravel()[~IS_GAP], TRUTH[~IS_GAP])


def test_gaps_outside_the_mask_stay_empty(raster, tmp_path):
    mask = make_layer({"uid": [1]}, [shapely.box(500_000, 4_999_000, 500_100, 5_000_000)])
    results = run_tool("fillgaps", INPUT=raster, MASK=mask, RASTER=tmp_path / "out.tif")
    assert_array_equal(np.isnan(read_bands(results["RASTER"])[0]["predicted"]).ravel(), COLUMNS == 13)
    assert results["FILLED_CELLS"] == 21


def test_raster_without_gaps_is_refused(tmp_path):
    make_raster(tmp_path / "in.tif", TRUTH.reshape(1, 12, 14), TRANSFORM)
    with pytest.raises(QgsProcessingException, match="no NoData cell"):
        run_tool("fillgaps", INPUT=str(tmp_path / "in.tif"), RASTER=TEMPORARY)
