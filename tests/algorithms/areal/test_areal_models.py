import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException
from scipy.io import mmread

from geovariate.tests.helpers.areal_maps import make_squares, read_queen_data
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.reference_data import (
    SAMPLE_DIRECTORY,
    assert_close,
    get_reference_path,
    read_reference_csv,
    read_reference_json,
)
from geovariate.tests.helpers.reports import ReportParser

COLUMBUS_PATH = SAMPLE_DIRECTORY / "columbus.gpkg"
CAROLINA_PATH = SAMPLE_DIRECTORY / "north_carolina.gpkg"
OUTPUTS = {"OUTPUT": TEMPORARY, "COEFFICIENTS": TEMPORARY}


def make_disconnected_layer():
    rng = np.random.default_rng(0)
    polygons = np.r_[make_squares(4), shapely.transform(make_squares(4), lambda xy: xy + 6), [shapely.box(0, 8, 1, 9)]]
    x = rng.normal(size=33)
    cases = rng.poisson(9, 33).astype(object)
    y = (2 * x + rng.normal(size=33)).astype(object)
    y[5] = cases[5] = None
    return make_layer({"x": x, "y": y, "cases": cases, "people": np.full(33, 900)}, polygons)


def build_columbus_matrices():
    """Return the dense CAR matrices for rho = 0.9 and tau2 = 2."""
    W = read_queen_data("columbus")[0].weights.toarray()
    D = np.diag(W.sum(axis=1))
    return {"w": W, "d": D, "a": 0.9 * np.linalg.solve(D, W), "precision": (D - 0.9 * W) / 2}


@pytest.mark.filterwarnings("ignore:The default value for `spmatrix`")
@pytest.mark.parametrize("content", ["w", "d", "a", "precision"])
def test_table_and_file_contain_car_matrix(content, tmp_path):
    expected = build_columbus_matrices()[content]
    outputs = {"OUTPUT": TEMPORARY, "MATRIX": TEMPORARY, "MATRIX_FILE": tmp_path / "q.mtx"}
    results = run_tool("carmatrix", INPUT=COLUMBUS_PATH, ID_FIELD="uid", TAU2=2, FILE_CONTENT=content, **outputs)
    table = read_columns(results["MATRIX"])
    actual = np.zeros((49, 49))
    actual[table["from_id"].astype(int) - 1, table["to_id"].astype(int) - 1] = table[content]
    assert_close(actual, expected, 1e-12)
    assert_close(mmread(tmp_path / "q.mtx").toarray(), expected, 1e-12)


def test_car_variances_match_dense_inverse():
    matrices = build_columbus_matrices()
    output = read_columns(
        run_tool("carmatrix", INPUT=COLUMBUS_PATH, ID_FIELD="uid", TAU2=2, OUTPUT=TEMPORARY)["OUTPUT"]
    )
    assert_close(output["marg_var"], np.linalg.inv(matrices["precision"]).diagonal(), 1e-9)
    assert_close(output["cond_var"], 2 / matrices["d"].diagonal(), 1e-12)


def test_rho_outside_range_is_rejected():
    with pytest.raises(QgsProcessingException, match=r"between -1\.53454 and 1"):
        run_tool("carmatrix", INPUT=COLUMBUS_PATH, RHO=-1.6, OUTPUT=TEMPORARY)


def test_intrinsic_car_with_islands_matches_reference(tmp_path):
    layer = get_reference_path("areal/scotland/data.gpkg")
    results = run_tool("carmatrix", INPUT=layer, RHO=1, OUTPUT=TEMPORARY, REPORT=tmp_path / "r.html")
    assert results["SCALING_FACTOR"] == pytest.approx(0.55781246781, rel=1e-9)
    assert (np.flatnonzero(np.isnan(read_columns(results["OUTPUT"])["marg_var"])) + 1).tolist() == [3, 53, 55]
    assert "0.55781247" in ReportParser(tmp_path / "r.html").text


def test_regression_accepts_intercept_only_model(tmp_path):
    model = {"DEPENDENT": "crime", "MODEL": "lag", "REPORT": tmp_path / "r.html"}
    results = run_tool("arealregression", INPUT=COLUMBUS_PATH, **model, **OUTPUTS)
    assert read_columns(results["COEFFICIENTS"])["term"].tolist() == ["Intercept"]
    assert "more alike than chance explains" in ReportParser(tmp_path / "r.html").text


def test_lag_model_on_links_layer_matches_spatialreg(tmp_path):
    links = run_tool("neighbours", INPUT=COLUMBUS_PATH, OUTPUT=TEMPORARY, LINKS=tmp_path / "links.shp")["LINKS"]
    model = {"DEPENDENT": "crime", "EXPLANATORY": ["inc", "hoval"], "MODEL": "lag", "METHOD": "rook", "LINKS": links}
    model["INFERENCE"] = "classical"
    results = run_tool("arealregression", INPUT=COLUMBUS_PATH, REPORT=tmp_path / "r.html", **model, **OUTPUTS)
    expected = read_reference_json("areal/columbus/fits.json")["lagsarlm"]
    table = read_columns(results["COEFFICIENTS"])
    assert results["RHO"] == pytest.approx(expected["rho"], abs=1e-5)
    assert results["AIC"] == pytest.approx(10 - 2 * expected["loglik"], abs=2e-6)
    assert table["std_error"] == pytest.approx(list(expected["coefficient_se"].values()), rel=1e-4)
    assert table["total"][1:] == pytest.approx(list(expected["impacts"]["total"].values()), rel=1e-4)
    output = read_columns(results["OUTPUT"])
    lag = read_queen_data("columbus")[0].build_row_standardised_weights()
    assert_close(output["spatial"], results["RHO"] * (lag @ output["crime"]), 1e-9)
    assert_close(output["trend"] + output["spatial"] + output["residual"], output["crime"], 1e-9)
    assert "crime falls with inc and hoval" in ReportParser(tmp_path / "r.html").text


@pytest.mark.parametrize("model", ["car", "error", "lag"])
def test_regression_handles_disconnected_map_with_missing_response(model):
    feedback = RecordingFeedback()
    fields = {"DEPENDENT": "y", "EXPLANATORY": ["x"], "MODEL": model}
    output = read_columns(
        run_tool("arealregression", feedback, INPUT=make_disconnected_layer(), **fields, **OUTPUTS)["OUTPUT"]
    )
    assert np.abs(output["fitted"] - 2 * output["x"]).max() < 1.5
    assert np.flatnonzero(np.isnan(output["residual"])).tolist() == [5]
    assert all(phrase in feedback.text for phrase in ("leaves out 1 area", "no response in 1 area"))


def test_disease_map_handles_disconnected_map_with_missing_count(tmp_path):
    feedback = RecordingFeedback()
    fields = {"CASES": "cases", "POPULATION": "people", "MAX_DRAWS": 200, "REPORT": tmp_path / "r.html"}
    results = run_tool("diseasemap", feedback, INPUT=make_disconnected_layer(), **fields, **OUTPUTS)
    output = read_columns(results["OUTPUT"])
    # Under a flat prior on the intercept, the fitted total is gamma with the observed total as its mean and variance.
    total = np.nansum(output["cases"])
    assert np.delete(output["fitted"], 5).sum() == pytest.approx(total, abs=4 * (total / 100) ** 0.5)
    assert output["risk_lo"][5] < 9 / output["exp_cases"][5] < output["risk_hi"][5]
    assert (results["CONVERGED"], results["DRAWS"]) == (0, 200)
    assert all(phrase in feedback.text for phrase in ("not converged", "no count"))
    assert "Not converged" in ReportParser(tmp_path / "r.html").text


def test_disease_map_from_population_matches_reference_posterior():
    fields = {"CASES": "sid74", "POPULATION": "bir74", "EXPLANATORY": ["nwprop"], "MODEL": "leroux", "TAILS": "normal"}
    results = run_tool("diseasemap", INPUT=CAROLINA_PATH, **fields, **OUTPUTS)
    output = read_columns(results["OUTPUT"])
    expected = read_reference_csv("areal/nc_sids/leroux_relative_risk.csv")
    assert results["CONVERGED"]
    assert_close(output["exp_cases"], output["expected"], 1e-12)
    assert (
        np.abs(output["risk"] - expected["mean"])
        < 4 * np.hypot(expected["mcse_mean"], expected["sd"] / output["ess"] ** 0.5)
    ).all()
    assert read_columns(results["COEFFICIENTS"])["term"].tolist() == ["Intercept", "nwprop", "tau2", "rho"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"CASES": "sid74"}, "Give one of"),
        ({"CASES": "sid74", "EXPECTED": "expected", "POPULATION": "bir74"}, "not both"),
        ({"CASES": "nwprop", "POPULATION": "bir74", "ID_FIELD": "fips"}, "whole numbers.* ID 37001"),
    ],
)
def test_disease_map_rejects_invalid_fields(fields, message):
    with pytest.raises(QgsProcessingException, match=message):
        run_tool("diseasemap", INPUT=CAROLINA_PATH, OUTPUT=TEMPORARY, **fields)
