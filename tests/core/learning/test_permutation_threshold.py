"""Error rate, power and invariance of the permutation test, for independent and autocorrelated rows."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from geovariate.core.learning.choice import Rules
from geovariate.core.learning.selection import select_variables
from geovariate.tests.helpers.learning_data import transform_to_rainfall

ESTIMATORS = ["neighbours", "parzen"]


def simulate_gaussian_fields(rng, coords, count, correlation_range=0.25, nugget=0.03):
    covariance = np.exp(-cdist(coords, coords, "sqeuclidean") / correlation_range**2) + nugget * np.eye(len(coords))
    return np.linalg.cholesky(covariance) @ rng.normal(size=(len(coords), count))


@cache
def run_white_noise_selections(estimator):
    rng = np.random.default_rng(0)
    rules = Rules(estimator=estimator)
    return [
        select_variables(rng.normal(size=(210, 152)), transform_to_rainfall(rng.normal(size=210)), rules=rules)
        for _ in range(12)
    ]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_family_wise_error_rate_is_controlled_for_white_noise(estimator):
    results = run_white_noise_selections(estimator)
    assert sum(bool(result.selected) for result in results) <= stats.binom.ppf(0.99, len(results), 0.05)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_uncorrected_level_has_nominal_error_rate(estimator):
    is_exceeded = [result.mi > result.chance.uncorrected_level for result in run_white_noise_selections(estimator)]
    assert np.mean(is_exceeded) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_only_empty_selection_emits_warning(estimator):
    for result in run_white_noise_selections(estimator):
        assert bool(result.selected) != any("none was selected" in warning for warning in result.notes)


@pytest.mark.parametrize(
    ("layout", "transform"),
    [("uniform", transform_to_rainfall), ("stations", transform_to_rainfall), ("outlier", np.negative)],
)
def test_family_wise_error_rate_is_controlled_for_autocorrelated_fields(layout, transform):
    rng = np.random.default_rng(0)
    independent_rejection_count = 0
    spatial_rejection_count = 0
    for _ in range(20):
        coords = rng.random((25, 2)).repeat(8, axis=0) if layout == "stations" else rng.random((200, 2))
        if layout == "outlier":
            coords[0] += 1e6
        Z = stats.zscore(simulate_gaussian_fields(rng, coords, 21))
        X = np.column_stack([Z[:, 1:], rng.normal(size=(200, 20))])
        y = transform(Z[:, 0])
        independent_rejection_count += bool(select_variables(X, y).selected)
        spatial_rejection_count += bool(select_variables(X, y, coords=coords).selected)
    assert independent_rejection_count >= 15
    assert spatial_rejection_count <= stats.binom.ppf(0.99, 20, 0.05)


def test_smooth_and_white_noise_causes_are_detected_among_smooth_fields():
    rng = np.random.default_rng(0)
    coords = rng.random((600, 2))
    X = np.column_stack([rng.normal(size=600), simulate_gaussian_fields(rng, coords, 30, correlation_range=0.15)])
    y = 0.6 * X[:, 0] + X[:, 1] + 0.1 * rng.normal(size=600)
    result = select_variables(X, y, coords=coords)
    assert result.selected == ("x2", "x1")
    assert result.chance.levels[0] < result.chance.levels[1:].min()


def test_significant_variable_precedes_higher_ranked_insignificant_ones():
    rng = np.random.default_rng(0)
    coords = rng.random((1000, 2))
    Z = simulate_gaussian_fields(rng, coords, 31, nugget=1e-4)
    y = Z[:, 0]
    X = np.column_stack([y + y.std() * rng.normal(size=1000), Z[:, 1:]])
    result = select_variables(X, y, coords=coords, rules=Rules(count=1))
    assert result.rank[0] > 1
    assert result.selected == ("x1",)


@pytest.mark.parametrize("smooth_columns", [[], [0], [1, 2, 3]])
def test_coords_have_no_effect_unless_response_and_candidates_are_autocorrelated(smooth_columns):
    rng = np.random.default_rng(0)
    coords = rng.random((200, 2))
    Z = rng.normal(size=(200, 10))
    Z[:, smooth_columns] = simulate_gaussian_fields(rng, coords, len(smooth_columns))
    expected = select_variables(Z[:, 1:], Z[:, 0]).chance.levels
    for locations in (coords, np.full((200, 2), 0.1)):
        np.testing.assert_array_equal(select_variables(Z[:, 1:], Z[:, 0], coords=locations).chance.levels, expected)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("grid_shape", [(15, 15), (225, 1)])
def test_spatial_levels_are_invariant_to_row_order_units_and_rotation(estimator, grid_shape):
    rng = np.random.default_rng(0)
    grid = np.indices(grid_shape).reshape(2, -1).T / grid_shape[0]
    Z = simulate_gaussian_fields(rng, grid, 7)
    X = Z[:, 1:].round(2)
    y = transform_to_rainfall(stats.zscore(Z[:, 0]))
    order = rng.permutation(225)
    rotated_grid = 3000 * grid[order] @ [[0.8, 0.6], [-0.6, 0.8]] + 5e6
    rules = Rules(estimator=estimator)
    expected = select_variables(X, y, coords=grid, rules=rules, shuffles=100)
    actual = select_variables(X[order] * 0.3048, y[order] / 25.4, coords=rotated_grid, rules=rules, shuffles=100)
    assert expected.chance.is_spatial
    np.testing.assert_allclose(actual.chance.levels, expected.chance.levels, atol=1e-8)
