"""The local regressions on the regression pipeline: rasters, categories, saved models and messy rows."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException
from scipy.stats import poisson

from geovariate.core.local.gwr import gwr
from geovariate.core.model.lattice import MAX_RELATIVE_ERROR
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.messy_inputs import generate_house_sales, generate_remote_point, generate_stacked_years
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_raster, read_bands
from geovariate.tests.helpers.reference_data import ROOT
from geovariate.tests.helpers.reports import ReportParser

WEST = 500_000
NORTH = 5_000_000
CELL_SIZE = 10
X_PARAMETERS = {"DEPENDENT": "y", "EXPLANATORY": "x", "OUTPUT": TEMPORARY}
MODEL_PARAMETERS = {
    "gwr": ("gwr", {"GLOBAL_FIELDS": "b", "WEIGHT_FIELD": "weight", "TRANSFORM": "log"}),
    "time": ("gwr", {"TIME_FIELD": "year"}),
    "poisson": ("gwr", {"FAMILY": "poisson", "DEPENDENT": "count", "EXPOSURE": "weight", "GLOBAL_FIELDS": "b"}),
    "logistic": ("gwr", {"FAMILY": "logistic", "DEPENDENT": "present"}),
    "pcagwr": ("pcagwr", {"MATRIX": "logratio", "EXPLANATORY": ["a", "b", "weight", "zone"], "COMPONENTS": 1}),
    "mgwr": ("mgwr", {"EXPLANATORY": ["a", "zone"]}),
    "svc": ("svc", {"EXPLANATORY": ["a", "b", "zone"], "WEIGHT_FIELD": "weight", "TRANSFORM": "log"}),
    "svc_poisson": ("svc", {"FAMILY": "poisson", "DEPENDENT": "count", "EXPOSURE": "weight", "GLOBAL_FIELDS": "b"}),
}


def make_survey_layer(seed, n=120):
    rng = np.random.default_rng(seed)
    coords = rng.uniform(0, 1000, (n, 2))
    a, b, weight = rng.uniform(1, 3, (3, n))
    zone = rng.choice(["east", "north", "west"], n)
    signal = a * coords[:, 0] / 1000 - b / 2 + (zone == "west")
    columns = {"a": a, "b": b, "weight": weight, "zone": zone.tolist(), "year": rng.integers(2015, 2020, n)}
    columns["y"] = 10 + signal + 0.2 * rng.normal(size=n)
    columns["count"] = rng.poisson(weight * np.exp(2 + a * coords[:, 0] / 2000 - b / 4))
    columns["present"] = 1 * (rng.logistic(size=n) < signal)
    return make_layer(columns, shapely.points(coords + np.array([WEST, NORTH])))


@pytest.mark.parametrize("model", MODEL_PARAMETERS)
def test_saved_model_gives_identical_predictions(model, tmp_path):
    tool, parameters = MODEL_PARAMETERS[model]
    targets = {"PREDICT_AT": make_survey_layer(1, 40), "PREDICTIONS": TEMPORARY}
    parameters = {"INPUT": make_survey_layer(0), "DEPENDENT": "y", "EXPLANATORY": ["a", "b"]} | parameters
    fitted = run_tool(tool, **parameters, **targets, OUTPUT=TEMPORARY, MODEL_FILE=tmp_path / "model.gvmodel")
    applied = run_tool("applymodel", MODEL_FILE=fitted["MODEL_FILE"], **targets)
    actual = read_columns(applied["PREDICTIONS"])
    np.testing.assert_equal(actual, read_columns(fitted["PREDICTIONS"]))
    assert np.all((actual["pred_lo"] <= actual["predicted"]) & (actual["predicted"] <= actual["pred_hi"]))
    assert applied["TEST_RMSE"] == fitted["TEST_RMSE"]
    assert ("TEST_COVERAGE" in applied) == (model != "logistic")


def test_count_limits_are_poisson_quantiles_when_the_mean_is_known():
    a = np.linspace(0, 1, 2000)
    points = shapely.points(np.random.default_rng(0).uniform(0, 1000, (2000, 2)) + np.array([WEST, NORTH]))
    results = run_tool(
        "gwr",
        INPUT=make_layer({"y": np.round(1000 * np.exp(a)), "x": a, "people": np.full(2000, 1000.0)}, points),
        **X_PARAMETERS,
        FAMILY="poisson",
        EXPOSURE="people",
        BANDWIDTH=200,
        INFERENCE="classical",
        PREDICT_AT=make_layer({"x": [0.0, 0.0], "people": [3.0, 20.0]}, points[:2]),
        PREDICTIONS=TEMPORARY,
    )
    columns = read_columns(results["PREDICTIONS"])
    np.testing.assert_array_equal([columns["pred_lo"], columns["pred_hi"]], poisson.ppf([[0.025], [0.975]], [3, 20]))


@pytest.mark.parametrize("kind", ["gwr", "glm_gwr", "pcagwr", "mgwr", "svc"])
def test_version_1_file_opens(kind):
    """Each was fitted to 500 + 20 a - 10 b, or for counts to 500 exp(a / 10 - b / 20), with little noise."""
    targets = make_layer({"a": [1.0], "b": [0.5]}, [shapely.Point(WEST + 500, NORTH + 500)])
    model_path = ROOT / "tests" / "data" / "models" / f"{kind}_v1.gvmodel"
    results = run_tool("applymodel", MODEL_FILE=model_path, PREDICT_AT=targets, PREDICTIONS=TEMPORARY)
    expected = 500 * np.exp(0.075) if kind == "glm_gwr" else 515
    assert read_columns(results["PREDICTIONS"])["predicted"] == pytest.approx([expected], abs=0.5)


@pytest.mark.parametrize("bandwidth", [15, 60])
def test_rasters_lie_within_the_stated_error_of_exact_fits(bandwidth, tmp_path):
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:260, :300]
    cell_coords = np.dstack([WEST + CELL_SIZE * (columns + 0.5), NORTH - CELL_SIZE * (rows + 0.5)]).reshape(-1, 2)
    images = np.array([np.sin(rows / 17), np.cos(columns / 23)]) + 0.3 * rng.normal(size=(2, 260, 300))
    X = images.reshape(2, -1).T
    stations = rng.choice(len(X), 110, replace=False)
    y = X[stations, 0] * columns.ravel()[stations] / 100 + X[stations, 1] + 0.2 * rng.normal(size=110)
    transform = (WEST, CELL_SIZE, 0, NORTH, 0, -CELL_SIZE)
    results = run_tool(
        "gwr",
        INPUT=make_layer({"y": y}, shapely.points(cell_coords[stations])),
        DEPENDENT="y",
        EXPLANATORY_RASTERS=[str(make_raster(tmp_path / "in.tif", images, transform, names=["a", "b"]))],
        BANDWIDTH=bandwidth,
        INFERENCE="classical",
        OUTPUT=TEMPORARY,
        RASTER=tmp_path / "coefficients.tif",
        PREDICTION_RASTER=tmp_path / "surface.tif",
    )
    expected = gwr(cell_coords[stations], X[stations], y, bandwidth=bandwidth).predict(cell_coords, X)
    surface, surface_transform = read_bands(results["PREDICTION_RASTER"])
    coefficients, coefficient_transform = read_bands(results["RASTER"])
    assert surface_transform == coefficient_transform == transform
    tolerance = MAX_RELATIVE_ERROR * np.ptp(expected.predicted)
    np.testing.assert_allclose(surface["predicted"].ravel(), expected.predicted, rtol=0, atol=tolerance)
    np.testing.assert_allclose(surface["std_error"].ravel(), expected.standard_error, rtol=0, atol=tolerance)
    slopes = expected.estimates.coefficients[:, 1]
    np.testing.assert_allclose(coefficients["b_a"].ravel(), slopes, rtol=0, atol=MAX_RELATIVE_ERROR * np.ptp(slopes))


def test_rare_dummy_is_reported_as_global(tmp_path):
    points, columns = generate_house_sales(np.random.default_rng(0), 600)
    parameters = X_PARAMETERS | {"EXPLANATORY": ["x", "shore"], "REPORT": tmp_path / "report.html"}
    results = run_tool("gwr", INPUT=make_layer(columns, points), **parameters)
    assert results["BANDWIDTH_USED"] < 40
    assert np.ptp(read_columns(results["OUTPUT"])["b_shore"]) == 0
    assert 'Held global, with one coefficient for the whole map: "shore"' in ReportParser(results["REPORT"]).text


@pytest.mark.parametrize("tool", ["gwr", "mgwr", "pcagwr"])
def test_stacked_years_of_noise_give_no_finding(tool, tmp_path):
    rng = np.random.default_rng(0)
    geometries, columns = generate_stacked_years(rng, 3)
    columns["z"] = np.tile(rng.normal(size=144), 3)
    parameters = X_PARAMETERS | {"EXPLANATORY": ["x", "z"], "REPORT": tmp_path / "report.html"}
    results = run_tool(tool, INPUT=make_layer(columns, geometries), **parameters)
    text = ReportParser(results["REPORT"]).text
    assert results["R2"] < 0.15
    assert "The 432 features lie at 144 locations" in text
    assert "The residuals show no clear spatial pattern" in text


def test_classical_inference_refuses_a_panel():
    geometries, columns = generate_stacked_years(np.random.default_rng(0))
    with pytest.raises(QgsProcessingException, match="720 rows lie at 144 locations"):
        run_tool("gwr", INPUT=make_layer(columns, geometries), **X_PARAMETERS, INFERENCE="classical")


@pytest.mark.parametrize("bandwidth_type", ["adaptive", "fixed"])
def test_remote_feature_does_not_set_the_bandwidth(bandwidth_type):
    points, columns = generate_remote_point(np.random.default_rng(0))
    is_adaptive = bandwidth_type == "adaptive"
    expected = gwr(
        shapely.get_coordinates(points)[:-1], columns["x"][:-1, None], columns["y"][:-1], adaptive=is_adaptive
    )
    feedback = RecordingFeedback()
    results = run_tool(
        "gwr", feedback, INPUT=make_layer(columns, points), **X_PARAMETERS, BANDWIDTH_TYPE=bandwidth_type
    )
    assert results["BANDWIDTH_USED"] == pytest.approx(expected.bandwidth)
    assert np.isfinite(read_columns(results["OUTPUT"])["fitted"][-1]) == is_adaptive
    assert "singular" not in feedback.text


def test_mistyped_responses_are_named_and_do_not_steer_the_fit():
    points, columns = generate_house_sales(np.random.default_rng(0), 600)
    prices = 20 + columns["y"]
    expected = gwr(shapely.get_coordinates(points)[3:], columns["x"][3:, None], prices[3:])
    prices[:3] *= 10
    feedback = RecordingFeedback()
    results = run_tool("gwr", feedback, INPUT=make_layer(columns | {"y": prices}, points), **X_PARAMETERS)
    assert results["BANDWIDTH_USED"] == expected.bandwidth
    assert '3 features whose "y" is grossly at odds' in feedback.text


def test_regular_grid_gives_no_warning():
    rng = np.random.default_rng(0)
    coords = 100.0 * np.mgrid[:15, :15].reshape(2, -1).T
    a, b, c, noise = rng.normal(size=(4, 225))
    fit = gwr(coords, np.column_stack([a, b, c]), a * coords[:, 0] / 1000 + noise, inference="robust")
    assert fit.notes == ()
