"""Varimax against R and a closed form, and outliers in the last components."""

import numpy as np
import pytest

from geovariate.benchmarks.calibration import get_study
from geovariate.core.components.outliers import find_outliers
from geovariate.core.components.pca import pca, pca_of_matrix
from geovariate.core.components.varimax import rotate_by_varimax
from geovariate.core.errors import InputError
from geovariate.tests.helpers.reference_data import assert_close, read_reference_json


@pytest.fixture(scope="module")
def reference():
    return read_reference_json("multispati/varimax.json")


def test_rotated_loadings_match_r(reference):
    actual = rotate_by_varimax(pca(reference["X"], components=3)).field_correlations[:, :3]
    expected = np.array(reference["loadings"])
    expected = expected[:, np.argsort(-np.sum(expected**2, axis=0))]
    assert_close(actual, expected * np.sign(np.sum(actual * expected, axis=0)), 1e-6)


def test_rotated_scores_are_uncorrelated_and_keep_the_variance(reference):
    plain = pca(reference["X"], components=3)
    rotated = rotate_by_varimax(plain)
    assert_close(np.cov(rotated.scores(reference["X"]).T), np.diag(rotated.variances[:3]), 1e-10)
    assert rotated.variances[:3].sum() == pytest.approx(plain.eigenvalues[:3].sum())


def test_two_symmetric_groups_are_separated():
    correlation = np.kron([[0.8, 0.2], [0.2, 0.8]], np.ones((2, 2))) + 0.2 * np.eye(4)
    loadings = rotate_by_varimax(pca_of_matrix(correlation, components=2)).field_correlations[:, :2]
    # The unrotated loadings are sqrt(2.2 / 4) and sqrt(1.4 / 4), and the optimum is 45 degrees away.
    expected = np.array([2.2**0.5 - 1.4**0.5, 2.2**0.5 + 1.4**0.5]) / 8**0.5
    assert_close(np.sort(loadings, axis=1), np.tile(expected, (4, 1)), 1e-9)


def test_row_that_breaks_a_relationship_is_the_only_outlier():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1)) + 0.1 * rng.normal(size=(100, 3))
    X[7] = [1, -1, 0]
    assert np.flatnonzero(find_outliers(pca(X), X).is_outlier).tolist() == [7]


def test_normal_rows_rarely_hold_an_outlier():
    assert get_study("pca", "normal rows").run(200)["any outlier"].mean <= 0.09


def test_outliers_need_a_discarded_component(reference):
    with pytest.raises(InputError, match="needs a discarded component"):
        find_outliers(pca(reference["X"], components=6), reference["X"])
