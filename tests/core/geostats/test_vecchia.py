"""Vecchia's approximation, against dense linear algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from geovariate.core.geostats.vecchia import VecchiaApproximation


def compute_covariances(distances):
    return 2e-12 * np.exp(-distances / 0.2)


def make_problem(count):
    """Return points of which five coincide with others, a nugget per row, and their covariance matrix."""
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(count, 2))
    points[-5:] = points[:5]
    nuggets = rng.uniform(1e-13, 4e-13, count)
    return points, nuggets, compute_covariances(cdist(points, points)) + np.diag(nuggets)


def test_factor_is_exact_with_all_predecessors():
    points, nuggets, covariances = make_problem(40)
    factor = VecchiaApproximation(points, neighbour_count=100).factorise(compute_covariances, nuggets)
    assert_allclose(factor.matrix @ covariances @ factor.matrix.T, np.eye(40), atol=1e-7)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(covariances)[1], abs=1e-5)


def test_kullback_leibler_divergence_is_small():
    points, nuggets, covariances = make_problem(1_200)
    factor = VecchiaApproximation(points).factorise(compute_covariances, nuggets)
    assert 0 < (factor.log_determinant - np.linalg.slogdet(covariances)[1]) / 2 < 0.003 * len(points)


def test_conditioning_sets_are_nearest_predecessors():
    points = np.random.default_rng(1).uniform(size=(300, 3))
    approximation = VecchiaApproximation(points, neighbour_count=7)
    for rank, row in enumerate(approximation.order):
        predecessors = approximation.order[:rank]
        expected = predecessors[np.argsort(cdist(points[[row]], points[predecessors])[0])[:7]]
        assert_array_equal(approximation.conditioning_sets[row, : len(expected)], expected)


def test_unwhiten_inverts_the_factor():
    points, nuggets, _ = make_problem(300)
    factor = VecchiaApproximation(points).factorise(compute_covariances, nuggets)
    values = np.random.default_rng(2).normal(size=(300, 2))
    assert_allclose(factor.unwhiten(factor.matrix @ values), values, atol=1e-9)


def test_simulated_fields_have_the_covariance():
    points, nuggets, covariances = make_problem(60)
    factor = VecchiaApproximation(points).factorise(compute_covariances, nuggets)
    fields = factor.simulate_fields(np.random.default_rng(3), 20_000)
    assert_allclose(fields @ fields.T / 20_000, covariances, atol=0.05 * covariances.max())


def test_selected_rows_equal_those_of_the_whole_factor():
    points, nuggets, _ = make_problem(200)
    rows = np.arange(0, 200, 7)
    expected = VecchiaApproximation(points).factorise(compute_covariances, nuggets).matrix[rows]
    actual = VecchiaApproximation(points, rows=rows).factorise(compute_covariances, nuggets).matrix
    assert_allclose(actual.toarray(), expected.toarray())
