import numpy as np
import pytest
from scipy import linalg, stats

from geovariate.core.areal.autoregression import areal_regression
from geovariate.core.areal.graph import Graph
from geovariate.core.errors import InputError, SeriousWarning
from geovariate.tests.helpers.areal_maps import make_lattice_graph, read_queen_data
from geovariate.tests.helpers.reference_data import read_reference_json

EXPECTED = read_reference_json("areal/columbus/statistics.json")
GRAPH, COLUMNS = read_queen_data("columbus")
X = np.column_stack([COLUMNS["inc"], COLUMNS["hoval"]])
WEIGHTS = 1 + COLUMNS["uid"] % 4


def fit_columbus(model, inference="classical", **options):
    return areal_regression(X, COLUMNS["crime"], GRAPH, model=model, inference=inference, **options)


@pytest.mark.parametrize("name", ["durbin", "durbin_error", "slx", "weighted_error"])
def test_estimates_match_spatialreg(name):
    result = fit_columbus("error", weights=WEIGHTS) if name == "weighted_error" else fit_columbus(name)
    assert [result.log_likelihood] == pytest.approx(EXPECTED[f"{name}.log_likelihood"], abs=1e-6)
    assert result.coefficients == pytest.approx(EXPECTED[f"{name}.coefficients"], rel=1e-4)
    assert result.standard_errors == pytest.approx(EXPECTED[f"{name}.standard_errors"], rel=1e-4)


@pytest.mark.parametrize("model", ["durbin", "durbin_error", "slx"])
def test_impacts_match_spatialreg(model):
    assert fit_columbus(model).impacts.estimates.T.ravel() == pytest.approx(EXPECTED[f"{model}.impacts"], rel=1e-4)


@pytest.mark.parametrize(("model", "variance_ratio"), [("durbin_error", 49 / 44), ("slx", 1)])
def test_impact_errors_match_spatialreg(model, variance_ratio):
    """For the impacts alone, spatialreg divides the error model's sum of squares by n - k."""
    actual = fit_columbus(model).impacts.standard_errors.T.ravel() * variance_ratio**0.5
    assert actual == pytest.approx(EXPECTED[f"{model}.impact_errors"], rel=1e-4)


@pytest.mark.parametrize("key", [key for key in EXPECTED if key.endswith(("residual_lm", "hausman", "breusch_pagan"))])
def test_specification_tests_match_spatialreg(key):
    model, test_name = key.split(".")
    assert [getattr(fit_columbus(model).diagnostics, test_name).statistic] == pytest.approx(EXPECTED[key], rel=1e-3)


def test_lm_tests_match_spdep():
    tests = fit_columbus("car").diagnostics.ols_lm
    actual = [test.statistic for test in (tests.error, tests.lag, tests.adjusted_error, tests.adjusted_lag)]
    assert actual == pytest.approx(EXPECTED["ols.lm_tests"], rel=1e-9)


def build_dense_filter(model, rho):
    if model == "car":
        root = linalg.sqrtm(np.eye(49) - rho * GRAPH.build_normalised_weights().toarray())
        return root * np.sqrt(GRAPH.weight_sums * WEIGHTS)
    return np.sqrt(WEIGHTS)[:, None] * (np.eye(49) - rho * GRAPH.build_row_standardised_weights().toarray())


@pytest.mark.parametrize("model", ["car", "error"])
def test_robust_errors_match_dense_sandwich(model):
    result = fit_columbus(model, "robust", weights=WEIGHTS)
    spatial_filter = build_dense_filter(model, result.rho)
    design = spatial_filter @ np.column_stack([np.ones(49), X])
    influence = np.linalg.pinv(design)
    y = spatial_filter @ COLUMNS["crime"]
    variances = (y - design @ influence @ y) ** 2 / (1 - np.diag(design @ influence))
    assert result.coefficients == pytest.approx(influence @ y, rel=1e-8)
    # The errors are moved to the REML estimate of rho, to first order.
    shifted_design = build_dense_filter(model, result.rho + 1e-6) @ np.column_stack([np.ones(49), X])
    covariance, shifted_covariance = (np.linalg.inv(matrix.T @ matrix) for matrix in (design, shifted_design))
    rho_variance = fit_columbus(model, weights=WEIGHTS).rho_standard_error ** 2
    rho_step = rho_variance * np.log(np.linalg.det(shifted_covariance) / np.linalg.det(covariance)) / 2e-6
    inflation = (shifted_covariance.diagonal() / covariance.diagonal()) ** (rho_step / 1e-6)
    assert result.standard_errors == pytest.approx(np.sqrt(inflation * (influence**2 @ variances)), rel=1e-3)


def test_weighted_car_likelihood_is_the_normal_density():
    result = fit_columbus("car", weights=WEIGHTS)
    precision = (np.diag(GRAPH.weight_sums) - result.rho * GRAPH.weights.toarray()) * np.outer(WEIGHTS, WEIGHTS) ** 0.5
    density = stats.multivariate_normal(result.trend, result.variance * np.linalg.inv(precision))
    assert result.log_likelihood == pytest.approx(density.logpdf(COLUMNS["crime"]), abs=1e-6)


def test_auto_fits_every_model_and_takes_the_lowest_bic():
    result = fit_columbus("auto")
    assert list(result.scores) == ["car", "error", "lag", "durbin", "durbin_error", "slx", "ols"]
    assert [result.scores["durbin"].log_likelihood] == pytest.approx(EXPECTED["durbin.log_likelihood"], abs=1e-6)
    assert result.model == "lag"


def test_lag_of_a_component_indicator_is_omitted():
    pairs = make_lattice_graph(5).list_links().pairs
    graph = Graph.from_links(50, *np.vstack([pairs, pairs + 25]).T)
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    result = areal_regression(np.column_stack([np.arange(50) < 25, x]), y, graph, model="slx", names=["west", "x"])
    assert result.terms == ("Intercept", "west", "x", "W_x")
    assert result.impacts.estimates[:, 1] == pytest.approx([0, result.coefficients[-1]])
    assert 'lag of "west" is collinear' in result.notes[0]


def test_durbin_model_without_variables_is_rejected():
    with pytest.raises(InputError, match="MODEL=durbin needs an explanatory field"):
        areal_regression([], COLUMNS["crime"], GRAPH, model="durbin")


def test_lm_test_of_lagged_variables_is_close_to_the_likelihood_ratio():
    likelihood_ratio = 2 * (EXPECTED["durbin.log_likelihood"][0] - EXPECTED["lag.log_likelihood"][0])
    test = fit_columbus("lag").diagnostics.lagged_variables
    assert (test.statistic, test.degrees_of_freedom) == (pytest.approx(likelihood_ratio, rel=0.05), 2)


def test_lag_model_of_durbin_data_gets_a_serious_warning():
    graph = make_lattice_graph(15)
    x, noise = np.random.default_rng(0).normal(size=(2, 225))
    y = x - graph.build_row_standardised_weights() @ x + noise / 2
    (note,) = areal_regression(x, y, graph, model="lag").notes
    assert isinstance(note, SeriousWarning)
    assert "set MODEL to durbin or auto" in note
