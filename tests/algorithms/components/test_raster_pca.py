"""The tool `rasterpca`."""

import numpy as np
import pytest

from geovariate.algorithms.components.execution import band_stack
from geovariate.core.components.pca import pca
from geovariate.tests.helpers.climate_data import get_error_message
from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_netcdf, make_raster, read_bands
from geovariate.tests.helpers.reference_data import assert_close


def make_normal_bands():
    return np.random.default_rng(2).normal(size=(3, 9, 9))


@pytest.mark.parametrize(
    "options",
    [
        {"matrix": "correlation"},
        {"matrix": "covariance", "rule": "parallel"},
        {"matrix": "logratio", "zeros": "halfmin", "components": 2},
        {"matrix": "logratio", "zeros": "drop", "rule": "mean"},
    ],
)
def test_result_in_strips_matches_pca_of_complete_cells(tmp_path, monkeypatch, options):
    monkeypatch.setattr(band_stack, "STRIP_VALUE_COUNT", 400)
    rng = np.random.default_rng(1)
    values = np.round(rng.uniform(20, 120, (1, 37, 20)) + rng.uniform(0, 60, (3, 37, 20)))
    values[0, 5, 5] = -9999
    values[1, 0, :] = -9999
    values[2, 9, 9] = 255
    values[0, 20, 3] = 0
    rasters = [
        make_raster(tmp_path / "pair.tif", values[:2].astype(np.int16), nodata=-9999, names=["red", "green"]),
        make_raster(tmp_path / "heat.tif", values[2:].astype(np.uint8), nodata=255),
    ]
    outputs = {"RASTER": tmp_path / "out.tif", "LOADINGS": TEMPORARY, "REPORT": tmp_path / "report.html"}
    parameters = {name.upper(): value for name, value in options.items()}
    results = run_tool("rasterpca", INPUT=rasters, **parameters, **outputs)

    is_complete = ~np.isin(values, [-9999, 255]).any(axis=0)
    X = values[:, is_complete].T
    expected = pca(X, **options)
    loadings = read_columns(results["LOADINGS"])
    bands = read_bands(results["RASTER"])[0]
    assert loadings["field"].tolist() == ["pair: red", "pair: green", "heat"]
    assert tuple(bands) == expected.component_names
    for k, (name, image) in enumerate(bands.items()):
        assert_close(loadings[name], expected.loadings[:, k], 1e-10)
        assert_close(image[is_complete], expected.scores(X)[:, k], 1e-6)
        assert np.isnan(image[~is_complete]).all()


def test_large_offset_does_not_lose_precision(tmp_path):
    values = make_normal_bands()
    path = make_raster(tmp_path / "a.tif", values + 1e8)
    results = run_tool("rasterpca", INPUT=path, BANDS=[3, 1], COMPONENTS=1, MATRIX="covariance")
    eigenvalues = np.linalg.eigvalsh(np.cov(values[[2, 0]].reshape(2, -1)))
    assert results["VARIANCE_KEPT"] == pytest.approx(100 * eigenvalues[1] / eigenvalues.sum(), rel=1e-7)


def test_alpha_band_is_used_as_mask(tmp_path):
    values = np.random.default_rng(2).integers(0, 255, (4, 9, 9), dtype=np.uint8)
    values[3] = 255
    values[3, :, 0] = 0
    path = make_raster(tmp_path / "a.tif", values, options=["PHOTOMETRIC=RGB", "ALPHA=YES"])
    feedback = RecordingFeedback()
    results = run_tool("rasterpca", feedback, INPUT=path, LOADINGS=TEMPORARY)
    assert len(read_columns(results["LOADINGS"])["field"]) == 3
    assert "Left out 9 of the 81 cells" in feedback.text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, 'no variance in "Band 3"'),
        ({"BANDS": "2"}, "at least two bands"),
        ({"BANDS": "1, 4"}, 'contains "4"'),
        ({"MATRIX": "logratio"}, "ZEROS"),
    ],
)
def test_invalid_bands_are_rejected(tmp_path, parameters, message):
    values = make_normal_bands()
    values[2] = 0.1
    assert message in get_error_message("rasterpca", INPUT=make_raster(tmp_path / "a.tif", values), **parameters)


def test_misaligned_rasters_are_rejected(tmp_path):
    values = make_normal_bands()
    rasters = [
        make_raster(tmp_path / "a.tif", values),
        make_raster(tmp_path / "b.tif", values, (500_015, 30, 0, 5_000_000, 0, -30)),
    ]
    assert "Align rasters" in get_error_message("rasterpca", INPUT=rasters)


@pytest.mark.parametrize("source", ["netcdf", "undeclared_fill_value"])
def test_fill_values_are_missing(tmp_path, source):
    values = np.round(np.random.default_rng(0).normal(280, 5, (3, 6, 8)), 2)
    values[:, 0] = np.nan
    if source == "netcdf":
        path = make_netcdf(tmp_path / "a.nc", {"t": values}, np.arange(8), np.arange(6), [0, 1, 2])
    else:
        path = make_raster(tmp_path / "a.tif", np.nan_to_num(values, nan=-3.4e38).astype(np.float32))
    results = run_tool("rasterpca", INPUT=[path], COMPONENTS=1, RASTER=tmp_path / "out.tif")
    expected = 100 * np.linalg.eigvalsh(np.corrcoef(values[:, 1:].reshape(3, -1)))[-1] / 3
    assert results["VARIANCE_KEPT"] == pytest.approx(expected, rel=1e-5)
