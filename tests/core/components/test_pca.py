"""PCA against R's prcomp, closed forms and planted factors."""

import numpy as np
import pytest

from geovariate.core.components.pca import pca, pca_of_matrix
from geovariate.core.errors import InputError
from geovariate.tests.helpers.reference_data import read_reference_csv, read_reference_json


def make_two_factor_data(n=400, seed=0):
    """Return eight variables (n, 8), of which four load on each of two factors."""
    rng = np.random.default_rng(seed)
    return np.repeat(rng.normal(size=(n, 2)) * (1.5, 1.0), 4, axis=1) + 0.5 * rng.normal(size=(n, 8))


def make_collinear_data():
    X = make_two_factor_data()[:, :3]
    X[:, 2] = X[:, 0] + X[:, 1]
    return X


def assert_matches_reference(actual_by_key, expected):
    for key, actual in actual_by_key.items():
        np.testing.assert_allclose(actual, expected[key], rtol=0, atol=1e-9, err_msg=key)


@pytest.mark.parametrize("matrix", ["correlation", "covariance"])
@pytest.mark.parametrize("name", ["satis", "student"])
def test_pca_matches_prcomp(name, matrix):
    table = read_reference_csv(f"pca/{name}.csv")
    reference = read_reference_json(f"pca/{name}_expected.json")
    X = np.column_stack([table[field] for field in reference["fields"]])
    result = pca(X, matrix=matrix, components=5)
    actual = {
        "eigenvalues": result.eigenvalues,
        "rotation": result.rotation,
        "proportion": result.variance_ratios,
        "scores": result.scores(X),
        "variable_component_correlation": result.field_correlations,
    }
    assert_matches_reference(actual, reference[matrix])


@pytest.mark.parametrize("matrix", ["correlation", "covariance"])
@pytest.mark.parametrize("name", ["satis", "student"])
def test_pca_of_matrix_matches_prcomp(name, matrix):
    expected = read_reference_json(f"pca/{name}_expected.json")[matrix]
    result = pca_of_matrix(expected["matrix"], rule="mean")
    actual = {
        "eigenvalues": result.eigenvalues,
        "rotation": result.rotation,
        "components_above_mean_eigenvalue": result.n_components,
    }
    assert_matches_reference(actual, expected)


@pytest.mark.parametrize(("variance", "expected_count"), [(50, 1), (50.1, 2), (80, 2), (85, 3), (100, 4)])
def test_variance_rule_retains_minimum_count(variance, expected_count):
    assert pca_of_matrix(np.diag([5.0, 3, 1.5, 0.5]), variance=variance).n_components == expected_count


@pytest.mark.parametrize("matrix", ["correlation", "covariance"])
def test_parallel_analysis_finds_planted_factors(matrix):
    assert pca(make_two_factor_data(), matrix=matrix, rule="parallel").n_components == 2


def test_parallel_thresholds_match_direct_simulation():
    rng = np.random.default_rng(5)
    eigenvalues = [np.linalg.eigvalsh(np.corrcoef(rng.normal(size=(8, 60))))[::-1] for _ in range(3000)]
    actual = pca(make_two_factor_data(60), rule="parallel").parallel_thresholds
    np.testing.assert_allclose(actual, np.quantile(eigenvalues, 0.95, axis=0), rtol=0.04)


def test_parallel_analysis_accepts_more_rows_than_a_32_bit_integer():
    thresholds = pca_of_matrix(np.eye(3), matrix="correlation", rule="parallel", n=2**33).parallel_thresholds
    np.testing.assert_allclose(thresholds, 1, atol=1e-3)


def test_rotation_is_invariant_to_row_order_and_units():
    X = make_two_factor_data(100)[:, 2:6]
    transformed = np.random.default_rng(1).permutation(X) * (1e6, 1, 1e-6, 3) + (1e9, 0, 0, 5)
    np.testing.assert_allclose(pca(transformed).rotation, pca(X).rotation, atol=1e-9)


def test_signs_are_stable_when_a_row_is_dropped():
    X = make_two_factor_data(100)[:, 2:6]
    subset = np.random.default_rng(1).permutation(X)[1:]
    cosines = np.sum(pca(subset).rotation * pca(X).rotation, axis=0)
    assert (cosines[:2] > 0.99).all()


@pytest.mark.parametrize("seed", range(5))
def test_two_variables_load_equally_with_first_positive(seed):
    actual = pca(make_two_factor_data(seed=seed)[:, :2]).rotation
    np.testing.assert_allclose(actual, np.array([[1, 1], [1, -1]]) / 2**0.5)


def test_new_rows_are_scored_with_fitted_means():
    X = make_two_factor_data()
    result = pca(X)
    np.testing.assert_allclose(result.scores(X[:2]), result.scores(X)[:2])


def test_collinear_variables_give_no_zero_variance_component():
    assert pca(make_collinear_data(), variance=100).n_components == 2


def test_component_count_above_rank_is_rejected():
    with pytest.raises(InputError, match="COMPONENTS is 3, but these fields have only 2"):
        pca(make_collinear_data(), components=3)


def test_log_ratios_are_invariant_to_row_totals():
    X = np.exp(make_two_factor_data())
    proportions = X / X.sum(axis=1, keepdims=True)
    actual = pca(proportions, matrix="logratio").eigenvalues
    np.testing.assert_allclose(actual, pca(X, matrix="logratio").eigenvalues, atol=1e-12)


def test_last_log_ratio_eigenvalue_is_zero():
    assert pca(np.exp(make_two_factor_data()), matrix="logratio").eigenvalues[-1] == pytest.approx(0, abs=1e-12)


def test_nonpositive_values_are_rejected_by_field_name():
    X = np.exp(make_two_factor_data()[:, :3])
    X[:2, 0] = 0
    X[5, 2] = -1
    with pytest.raises(InputError, match=r'"sand" \(2 rows\) and "clay" \(1 row\)'):
        pca(X, names=["sand", "silt", "clay"], matrix="logratio")


@pytest.mark.parametrize("matrix", [[[1, 0.5], [0.2, 1]], [[1, 2], [2, 1]], [[1, 0, 0], [0, 1, 0]]])
def test_invalid_covariance_matrix_is_rejected(matrix):
    with pytest.raises(InputError, match="matrix"):
        pca_of_matrix(matrix)
