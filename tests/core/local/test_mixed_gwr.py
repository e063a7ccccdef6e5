"""Global terms: mixed GWR, ridge penalties, and the terms that robust inference holds global."""

import numpy as np
import pytest
import shapely
from scipy.optimize import minimize

from geovariate.core.errors import InputError
from geovariate.core.local.glm import glm_gwr
from geovariate.core.local.gwr import gwr
from geovariate.core.local.mgwr import mgwr
from geovariate.core.local.pca_gwr import pca_gwr
from geovariate.tests.helpers.local_models import compute_planar_distances, compute_reference_weights
from geovariate.tests.helpers.messy_inputs import generate_house_sales
from geovariate.tests.helpers.reference_data import read_reference_csv

NAMES = ["a", "b", "c"]


def read_simulated_data():
    table = read_reference_csv("gwr/expected/gwmodel/simulated.csv")
    return table, np.column_stack([table["u"], table["v"]]), np.column_stack([table[name] for name in NAMES])


def build_local_operators(locations, coords, X, bandwidth):
    """Return the matrices (m, p, n) from a response to its local coefficients."""
    weights = compute_reference_weights(compute_planar_distances(locations, coords), "bisquare", bandwidth)
    weighted_design = weights[:, None] * X.T
    return np.linalg.solve(weighted_design @ X, weighted_design)


def make_shore_data(house_count):
    points, columns = generate_house_sales(np.random.default_rng(0), house_count)
    return shapely.get_coordinates(points), np.column_stack([columns["x"], columns["shore"]]), columns["y"]


@pytest.mark.parametrize(
    ("label", "bandwidth", "hat_trace"), [("adaptive", 40, 13.2722483), ("fixed", 55, 11.08465201)]
)
def test_fit_matches_gwmodel(label, bandwidth, hat_trace):
    table, coords, X = read_simulated_data()
    fit = gwr(
        coords, X, table["y"], names=NAMES, global_terms=["b", "c"], bandwidth=bandwidth, adaptive=label == "adaptive"
    )
    expected = np.column_stack([table[f"{label}_{term}"] for term in fit.estimates.terms])
    # GWmodel's adaptive radius lacks the factor 1.0000001.
    np.testing.assert_allclose(fit.estimates.coefficients, expected, atol=1e-6 if fit.adaptive else 1e-8)
    assert fit.measures.parameters == pytest.approx(hat_trace, rel=1e-6)


def test_inference_and_prediction_match_dense_operators():
    table, coords, X = read_simulated_data()
    y = table["y"]
    local_X = np.column_stack([np.ones(len(y)), X[:, 1]])
    Z = X[:, [0, 2]]
    residual_matrix = np.eye(len(y)) - np.einsum(
        "np,npk->nk", local_X, build_local_operators(coords, coords, local_X, 40)
    )
    global_operator = np.linalg.pinv(residual_matrix @ Z) @ residual_matrix
    hat_matrix = np.eye(len(y)) - residual_matrix + residual_matrix @ Z @ global_operator
    sigma2 = np.sum((y - hat_matrix @ y) ** 2) / (len(y) - np.trace(hat_matrix))
    locations = coords[:7] + 3
    local_operators = build_local_operators(locations, coords, local_X, 40) @ (np.eye(len(y)) - Z @ global_operator)
    operators = np.concatenate([local_operators, np.tile(global_operator, (7, 1, 1))], axis=1)[:, [0, 2, 1, 3]]
    prediction_operator = operators[:, 0] + np.einsum("mp,mpn->mn", X[:7], operators[:, 1:])

    fit = gwr(coords, X, y, names=NAMES, global_terms=["a", "c"], bandwidth=40)
    prediction = fit.predict(locations, X[:7])
    np.testing.assert_allclose(fit.leverage, np.diag(hat_matrix), rtol=1e-7)
    np.testing.assert_allclose(
        prediction.estimates.standard_errors**2, sigma2 * np.sum(operators**2, axis=2), rtol=1e-7
    )
    np.testing.assert_allclose(prediction.predicted, prediction_operator @ y, atol=1e-8)
    np.testing.assert_allclose(prediction.variance, sigma2 * (1 + np.sum(prediction_operator**2, axis=1)), rtol=1e-7)


def test_penalty_under_a_flat_kernel_gives_ridge_regression():
    table, coords, X = read_simulated_data()
    X = X * [1, 10, 0.1]
    design = np.column_stack([np.ones(len(X)), X])
    expected = np.linalg.solve(design.T @ design + np.diag([0, 0, 5000, 0.7]), design.T @ table["y"])
    fit = gwr(coords, X, table["y"], names=NAMES, penalties={"b": 5000, "c": 0.7}, kernel="boxcar", bandwidth=len(X))
    np.testing.assert_allclose(fit.estimates.coefficients[0], expected, rtol=1e-7)


@pytest.mark.parametrize("family", ["poisson", "logistic"])
def test_mixed_glm_under_a_flat_kernel_equals_the_global_glm(family):
    table, coords, X = read_simulated_data()
    y = np.round(np.abs(table["y"])) if family == "poisson" else 1.0 * (np.sin(9 * table["y"]) + X[:, 1] / 2 > 0)
    design = np.column_stack([np.ones(len(X)), X])
    cumulant = np.exp if family == "poisson" else lambda eta: np.logaddexp(0, eta)
    expected = minimize(lambda b: np.sum(cumulant(design @ b) - y * (design @ b)), np.zeros(4), tol=1e-10).x
    fit = glm_gwr(
        coords, X, y, family=family, names=NAMES, global_terms=["b"], kernel="boxcar", bandwidth=90, quasi=False
    )
    np.testing.assert_allclose(fit.estimates.coefficients[0], expected, atol=1e-5)
    np.testing.assert_allclose(fit.estimates.standard_errors[0], fit.global_model.standard_errors, rtol=1e-4)


def test_rare_dummy_is_held_global_and_does_not_raise_the_bandwidth():
    coords, X, y = make_shore_data(600)
    fit = gwr(coords, X, y, names=["x", "shore"], inference="robust")
    assert fit.global_terms == ("shore",)
    assert fit.bandwidth == pytest.approx(gwr(coords, X[:, :1], y - X[:, 1]).bandwidth, rel=0.1)
    assert fit.estimates.coefficients[0, 2] == pytest.approx(1, abs=2 * fit.estimates.standard_errors[0, 2])
    assert len(fit.notes) == 1
    assert '"shore"' in fit.notes[0]


def test_rare_dummy_is_held_global_at_a_given_bandwidth_unless_classical():
    coords, X, y = make_shore_data(600)
    assert gwr(coords, X, y, names=["x", "shore"], bandwidth=40, inference="robust").global_terms == ("shore",)
    with pytest.raises(InputError, match='"shore" is constant'):
        gwr(coords, X, y, names=["x", "shore"], bandwidth=40)


def test_rare_dummy_is_held_global_in_poisson_gwr():
    coords, X, y = make_shore_data(600)
    counts = np.random.default_rng(1).poisson(np.exp(2 + y / 2))
    fit = glm_gwr(coords, X, counts, family="poisson", names=["x", "shore"], inference="robust")
    assert fit.global_terms == ("shore",)
    assert fit.bandwidth < 100
    assert fit.estimates.coefficients[0, 2] == pytest.approx(0.5, abs=2 * fit.estimates.standard_errors[0, 2])


def test_rare_dummy_is_held_global_in_mgwr():
    fit = mgwr(*make_shore_data(400), inference="robust")
    assert fit.bandwidths[0] < 40
    assert fit.bandwidths[2] == np.inf


def test_common_dummy_stays_local():
    rng = np.random.default_rng(0)
    coords = rng.random((500, 2))
    dummy = 1.0 * (rng.random(500) < 0.4)
    y = 2 * coords[:, 0] * dummy + rng.normal(size=500) / 2
    fit = gwr(coords, dummy[:, None], y, inference="robust")
    assert fit.global_terms == ()
    assert fit.bandwidth == gwr(coords, dummy[:, None], y).bandwidth


def test_unknown_global_term_is_refused():
    table, coords, X = read_simulated_data()
    with pytest.raises(InputError, match='"d" is not among'):
        gwr(coords, X, table["y"], names=NAMES, global_terms=["d"])


def test_pca_gwr_with_all_components_equals_mixed_gwr():
    table, coords, X = read_simulated_data()
    fit = pca_gwr(coords, X, table["y"], names=NAMES, global_terms=["b"], components=2, bandwidth=40)
    expected = gwr(coords, X, table["y"], names=NAMES, global_terms=["b"], bandwidth=40)
    columns = [fit.gwr.estimates.terms.index(term) for term in ("Intercept_fields", *NAMES)]
    np.testing.assert_allclose(fit.gwr.estimates.coefficients[:, columns], expected.estimates.coefficients, atol=1e-8)
    np.testing.assert_allclose(fit.predict(coords, X).predicted, expected.fitted, atol=1e-8)
