"""Error metrics, quartile classes and the error variance of predictions."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from geovariate.core.learning.error_analysis import (
    compute_error_curve,
    compute_held_out_site_means,
    compute_skill_p_value,
    split_into_quartiles,
)
from geovariate.core.model.metrics import ErrorMetrics


def test_error_metrics_match_scikit_learn():
    observed, predicted = np.random.default_rng(0).gamma(1, size=(2, 50))
    actual = ErrorMetrics.from_predictions(observed, predicted)
    expected_rmse = metrics.mean_squared_error(observed, predicted) ** 0.5
    assert actual.rmse == pytest.approx(expected_rmse)
    assert actual.relative_rmse == pytest.approx(expected_rmse / observed.mean())
    assert actual.mae == pytest.approx(metrics.mean_absolute_error(observed, predicted))
    assert actual.r2 == pytest.approx(metrics.r2_score(observed, predicted))


def test_relative_rmse_is_undefined_for_negative_observations():
    observed, predicted = np.random.default_rng(0).gamma(1, size=(2, 50))
    assert np.isnan(ErrorMetrics.from_predictions(observed - 0.5, predicted).relative_rmse)


def test_tied_quartiles_are_merged():
    classes = split_into_quartiles(np.r_[np.zeros(60), np.arange(1.0, 41)])
    assert [quartile_class.quartiles for quartile_class in classes] == [[1, 2], [3], [4]]
    assert [quartile_class.mask.sum() for quartile_class in classes] == [60, 15, 25]


def test_error_variance_depends_on_prediction():
    predicted = np.repeat([0.0, 10.0], 100)
    observed = predicted + np.repeat([1, 3], 100) * np.tile([1, -1], 100)
    np.testing.assert_allclose(compute_error_curve(predicted, observed), [[0, 10], [1, 9]])


def test_skill_test_equals_a_t_test_of_equal_blocks():
    observed, noise = np.random.default_rng(0).normal(size=(2, 80))
    predicted = observed / 3 + noise / 2
    gains = ((observed - observed.mean()) ** 2 - (observed - predicted) ** 2).reshape(8, 10).mean(axis=1)
    expected = stats.ttest_1samp(gains, 0, alternative="greater").pvalue
    np.testing.assert_allclose(compute_skill_p_value(predicted, observed, np.arange(80) // 10), expected)


def test_site_means_exclude_the_row_fold():
    observed = np.array([1.0, 3.0, 8.0, 20.0])
    means = compute_held_out_site_means(observed, np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    np.testing.assert_allclose(means, [8, 8, 2, 8])
