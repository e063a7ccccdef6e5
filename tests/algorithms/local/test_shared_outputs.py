"""Rasters and report sections that several geographically weighted tools share."""

import numpy as np
import pytest
import shapely

from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.local_tools import COUNT_PARAMETERS, REGRESSION_PARAMETERS, make_standard_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.rasters import read_bands
from geovariate.tests.helpers.reports import ReportParser

STANDARD_COORDS = shapely.get_coordinates(make_standard_data("point")[1])


@pytest.mark.parametrize(
    ("tool", "parameters", "band_name"),
    [
        ("mgwr", REGRESSION_PARAMETERS, "se_a"),
        ("gwr", COUNT_PARAMETERS, "b_a"),
        ("gwpca", {"FIELDS": ["a", "b", "y"], "OUTPUT": TEMPORARY}, "share_PC1"),
    ],
)
def test_cell_centred_on_feature_equals_its_result(tool, parameters, band_name, tmp_path):
    x, y = STANDARD_COORDS[40]
    grid = {"EXTENT": f"{x - 150},{x + 150},{y - 150},{y + 150}", "CELL_SIZE": 100, "RASTER": tmp_path / "cells.tif"}
    results = run_tool(tool, INPUT=make_standard_layer(), **parameters, **grid)
    bands, _ = read_bands(results["RASTER"])
    assert bands[band_name][1, 1] == pytest.approx(read_columns(results["OUTPUT"])[band_name][40], rel=1e-6)


@pytest.mark.parametrize("tool", ["gwr", "pcagwr", "mgwr"])
def test_report_states_morans_i_of_residuals(tool, tmp_path):
    # At the widest bandwidth, the simulated south-to-north wave remains in the residuals.
    parameters = REGRESSION_PARAMETERS | {"BANDWIDTH": 81, "REPORT": tmp_path / "report.html"}
    results = run_tool(tool, INPUT=make_standard_layer(), **parameters)
    residuals = read_columns(results["OUTPUT"])["std_resid"]
    z = residuals - residuals.mean()
    ranks = np.linalg.norm(STANDARD_COORDS[:, None] - STANDARD_COORDS, axis=2).argsort().argsort()
    adjacency = (np.minimum(ranks, ranks.T) <= 8) & (ranks > 0)
    expected = z @ (adjacency @ z / adjacency.sum(axis=1)) / (z @ z)
    assert f"still cluster (Moran's I = {expected:.3f} among the 8 nearest" in ReportParser(results["REPORT"]).text
