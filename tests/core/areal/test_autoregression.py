from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, sparse, stats
from scipy.sparse.linalg import spsolve

from geovariate.core.areal import regression_inference
from geovariate.core.areal.autoregression import areal_regression
from geovariate.core.areal.graph import Graph
from geovariate.core.areal.proximity import nearest
from geovariate.core.errors import InputError
from geovariate.tests.helpers.areal_maps import REFERENCE_FORMULAS, read_queen_data
from geovariate.tests.helpers.reference_data import read_reference_json


@pytest.mark.parametrize("model", ["car", "error", "lag"])
@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
def test_fits_match_spatialreg(name, model):
    graph, columns = read_queen_data(name)
    response, fields = REFERENCE_FORMULAS[name]
    fits = read_reference_json(f"areal/{name}/fits.json")
    expected, keys = {
        "car": (fits["car_D_minus_rho_W"]["dense"], ("rho", "tau2", "rho_se_expected_information")),
        "error": (fits["errorsarlm"], ("lambda", "s2", "lambda_se")),
        "lag": (fits["lagsarlm"], ("rho", "s2", "rho_se")),
    }[model]
    result = areal_regression(
        np.column_stack([columns[field] for field in fields]),
        columns[response],
        graph,
        model=model,
        inference="classical",
    )
    assert result.rho == pytest.approx(expected[keys[0]], abs=1e-5)
    assert result.log_likelihood == pytest.approx(expected["loglik"], abs=1e-6)
    assert result.null_log_likelihood == pytest.approx(expected.get("loglik_at_rho_0", fits["ols"]["loglik"]), abs=1e-6)
    assert (result.variance, result.rho_standard_error) == pytest.approx([expected[key] for key in keys[1:]], rel=1e-4)
    assert result.coefficients == pytest.approx(list(expected["coefficients"].values()), rel=1e-4)
    assert result.standard_errors == pytest.approx(list(expected["coefficient_se"].values()), rel=1e-4)
    assert (np.flatnonzero(~result.is_used) + 1).tolist() == fits["dropped_uid"]
    assert np.isfinite(result.fitted).all()
    if model == "lag":
        impacts = [list(kind.values()) for kind in expected["impacts"].values()]
        assert pytest.approx(np.array(impacts), rel=1e-4) == result.impacts.estimates.T


def simulate_regression(model, rho, n, seed=0):
    rng = np.random.default_rng(seed)
    graph = nearest(rng.random((n, 2)), 6)
    X = rng.normal(size=(n, 2))
    noise = rng.normal(size=n)
    trend = 3 + X @ (2, -1)
    if model == "car":
        cholesky_factor = np.linalg.cholesky(np.diag(graph.weight_sums) - rho * graph.weights.toarray())
        return X, trend + np.linalg.solve(cholesky_factor.T, noise), graph
    A = sparse.identity(n, format="csr") - rho * graph.build_row_standardised_weights()
    return X, spsolve(A, trend + noise) if model == "lag" else trend + spsolve(A, noise), graph


def fit_reference_model(model, X, y, graph):
    """Maximise the likelihood with dense covariance matrices."""
    row_standardised_weights = graph.weights.toarray() / graph.weight_sums[:, None]
    is_observed = np.isfinite(y)
    design = np.column_stack([np.ones(len(y)), X])

    def solve_gls(rho):
        multiplier = np.linalg.inv(np.eye(len(y)) - rho * row_standardised_weights)
        covariance = multiplier / graph.weight_sums if model == "car" else multiplier @ multiplier.T
        precision = np.linalg.inv(covariance[is_observed][:, is_observed])
        Z = multiplier @ design if model == "lag" else design
        weighted_design = Z[is_observed].T @ precision
        coefficients = np.linalg.solve(weighted_design @ Z[is_observed], weighted_design @ y[is_observed])
        residuals = (y - Z @ coefficients)[is_observed]
        n = len(residuals)
        variance = residuals @ precision @ residuals / n
        return SimpleNamespace(
            rho=rho,
            log_likelihood=(np.linalg.slogdet(precision)[1] - n * (np.log(2 * np.pi * variance) + 1)) / 2,
            coefficients=coefficients,
            conditional_means=Z @ coefficients + covariance[:, is_observed] @ precision @ residuals,
        )

    min_rho = 1 / np.linalg.eigvals(row_standardised_weights).real.min()
    optimum = optimize.minimize_scalar(
        lambda rho: -solve_gls(rho).log_likelihood, bounds=(min_rho, 1), options={"xatol": 1e-9}
    )
    return solve_gls(optimum.x)


@pytest.mark.parametrize("model", ["car", "error", "lag"])
@pytest.mark.parametrize(("rho", "missing_count"), [(0.6, 25), (-1.6, 0), (-1.6, 9), (0.995, 0)])
def test_missing_responses_and_extreme_rho_match_dense_fit(model, rho, missing_count):
    X, y, graph = simulate_regression(model, rho, 90)
    y[:missing_count] = np.nan
    actual = areal_regression(X, y, graph, model=model)
    expected = fit_reference_model(model, X, y, graph)
    assert actual.rho == pytest.approx(expected.rho, abs=1e-5)
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-6)
    assert actual.coefficients == pytest.approx(expected.coefficients, rel=1e-4)
    assert actual.fitted[:missing_count] == pytest.approx(expected.conditional_means[:missing_count], rel=1e-4)
    assert np.isnan(actual.residuals).sum() == missing_count


@pytest.mark.parametrize("model", ["car", "error", "lag"])
def test_intercept_only_model_matches_dense_fit(model):
    X, y, graph = simulate_regression(model, 0.7, 60)
    y[:4] = np.nan
    actual = areal_regression([], y, graph, model=model)
    expected = fit_reference_model(model, X[:, :0], y, graph)
    assert actual.rho == pytest.approx(expected.rho, abs=1e-4)
    assert actual.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-4)
    assert actual.coefficients == pytest.approx(expected.coefficients, abs=1e-4)


def test_hutchinson_estimator_matches_exact_trace(monkeypatch):
    X, y, graph = simulate_regression("lag", 0.7, 2_100)
    randomised = areal_regression(X, y, graph, model="lag", inference="classical")
    monkeypatch.setattr(regression_inference, "MAX_EXACT_TRACE_AREA_COUNT", 3_000)
    exact = areal_regression(X, y, graph, model="lag", inference="classical")
    assert randomised.rho_standard_error == pytest.approx(exact.rho_standard_error, rel=1e-4)
    assert abs(exact.rho - 0.7) < 3 * exact.rho_standard_error


@pytest.mark.parametrize(("model", "missing_count"), [("car", 0), ("lag", 0), ("lag", 40)])
def test_standard_errors_and_residual_test_are_calibrated(model, missing_count):
    scores = []
    for seed in range(30):
        X, y, graph = simulate_regression(model, 0.8, 200, seed)
        y[:missing_count] = np.nan
        result = areal_regression(X, y, graph, model=model)
        row = [*(result.coefficients - (3, 2, -1)) / result.standard_errors, result.diagnostics.residual_lm.z]
        if model == "lag":
            row.append((result.impacts.estimates[0, 2] - 10) / result.impacts.standard_errors[0, 2])
        scores.append(row)
    rms_scores = np.sqrt(np.mean(np.square(scores), axis=0))
    assert (rms_scores < np.sqrt(stats.chi2.ppf(0.9995, 30) / 30)).all()
    assert (rms_scores > np.sqrt(stats.chi2.ppf(0.0005, 30) / 30)).all()


def test_fit_is_equivariant_to_units():
    X, y, graph = simulate_regression("lag", 0.5, 80)
    original = areal_regression(X, y, graph, model="lag")
    rescaled = areal_regression(X * (1e6, 1e-6) + (1e9, 0), y + 1e6, graph, model="lag")
    assert rescaled.rho == pytest.approx(original.rho, abs=1e-7)
    assert rescaled.coefficients[1:] * (1e6, 1e-6) == pytest.approx(original.coefficients[1:], rel=1e-6)


def test_collinear_variables_are_rejected():
    X, y, graph = simulate_regression("error", 0.5, 40)
    with pytest.raises(InputError, match='"x1" and "x2" are exactly collinear'):
        areal_regression(X[:, :1] * (1, 2), y, graph)


def test_exact_fit_is_rejected():
    X, _, graph = simulate_regression("error", 0.5, 40)
    with pytest.raises(InputError, match="exactly"):
        areal_regression(X, X @ (1, 2), graph)


@pytest.mark.parametrize(
    ("links", "message"),
    [(np.triu_indices(40, 1), "Every area neighbours every other"), (([], []), "No feature has a neighbour")],
)
def test_complete_or_empty_graph_is_rejected(links, message):
    X, y, _ = simulate_regression("error", 0.5, 40)
    with pytest.raises(InputError, match=message):
        areal_regression(X, y, Graph.from_links(40, *links))
