"""Linear regression against refitting by brute force, SciPy and planted truths."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from geovariate.benchmarks.calibration import get_study
from geovariate.core.errors import InputError
from geovariate.core.regression.ols import ols

ROW_COUNT = 60


def make_data(field_count=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, field_count)) + 100
    return X, X[:, 0] - X[:, 1] / 2 + rng.normal(size=ROW_COUNT) * (1 + np.abs(X[:, 0] - 100))


def fit_reference_wls(X, y, weights):
    design = np.column_stack([np.ones(len(X)), X])
    return np.linalg.lstsq(design * np.sqrt(weights)[:, None], y * np.sqrt(weights), rcond=None)[0]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("location_count", [ROW_COUNT, 25])
def test_jackknife_equals_refitting_without_each_location(location_count, is_weighted):
    X, y = make_data()
    rng = np.random.default_rng(1)
    weights = rng.uniform(0.2, 5, ROW_COUNT) if is_weighted else np.ones(ROW_COUNT)
    locations = np.arange(ROW_COUNT) % location_count
    coords = rng.uniform(size=(location_count, 2))[locations]
    result = ols(X, y, weights=weights if is_weighted else None, coords=coords)

    coefficients = fit_reference_wls(X, y, weights)
    refits = np.array([fit_reference_wls(*(a[locations != g] for a in (X, y, weights))) for g in range(location_count)])
    errors = y - refits[locations, 0] - np.sum(refits[locations, 1:] * X, axis=1)
    np.testing.assert_allclose(result.coefficients, coefficients, rtol=1e-8)
    np.testing.assert_allclose(result.fit.standard_errors, np.linalg.norm(refits - coefficients, axis=0), rtol=1e-7)
    np.testing.assert_allclose(result.fit.jackknife.held_out_errors, errors, atol=1e-8)


def test_simple_regression_equals_scipy():
    X, y = make_data()
    expected = stats.linregress(X[:, 0], y)
    actual = ols(X[:, 0], y).fit.classical
    np.testing.assert_allclose(actual.standard_errors, [expected.intercept_stderr, expected.stderr])
    assert actual.p_values[1] == pytest.approx(expected.pvalue)
    assert actual.measures.r2 == pytest.approx(expected.rvalue**2)


def test_vif_is_the_diagonal_of_the_inverse_correlation_matrix():
    X, y = make_data()
    X[:, 2] += 3 * X[:, 0]
    np.testing.assert_allclose(ols(X, y).fit.classical.vif, np.diag(np.linalg.inv(np.corrcoef(X.T))))


def test_jarque_bera_equals_scipy():
    result = ols(*make_data())
    assert result.jarque_bera.p_value == pytest.approx(stats.jarque_bera(result.fit.classical.residuals).pvalue)


def test_breusch_pagan_is_n_times_the_r2_of_the_squared_residuals():
    X, y = make_data()
    result = ols(X[:, 0], y)
    expected = ROW_COUNT * stats.linregress(X[:, 0], result.fit.classical.residuals**2).rvalue ** 2
    assert result.breusch_pagan.statistic == pytest.approx(expected)
    assert result.breusch_pagan.p_value == pytest.approx(stats.chi2.sf(expected, 1))


def test_category_of_one_row_is_not_significant():
    X, y = make_data()
    y[0] += 2
    result = ols(np.column_stack([X, np.arange(ROW_COUNT) == 0]), y)
    assert result.fit.standard_errors[-1] > result.fit.classical.measures.sigma2**0.5
    assert np.flatnonzero(np.isnan(result.fit.jackknife.held_out_errors)).tolist() == [0]


def test_stepwise_finds_the_best_subset_by_aicc():
    X, y = make_data(6)

    def compute_reference_aicc(columns):
        design = np.column_stack([np.ones(ROW_COUNT), X[:, columns]])
        rss = np.linalg.lstsq(design, y, rcond=None)[1][0]
        k = design.shape[1] + 1
        return ROW_COUNT * np.log(rss) + 2 * k + 2 * k * (k + 1) / (ROW_COUNT - k - 1)

    subsets = [list(subset) for size in range(7) for subset in combinations(range(6), size)]
    assert ols(X, y, stepwise=True).selected == tuple(f"x{j + 1}" for j in min(subsets, key=compute_reference_aicc))


def test_stepwise_finds_fields_that_matter_only_together():
    common, difference, noise = np.random.default_rng(0).normal(size=(3, 200))
    X = np.column_stack([100 * common + difference, 100 * common - difference])
    assert ols(X, difference + noise, stepwise=True).selected == ("x1", "x2")


def test_stepwise_keeps_one_of_two_copies():
    X, y = make_data()
    assert ols(np.column_stack([X[:, 0], 2 * X[:, 0]]), y, stepwise=True).selected == ("x1",)


def test_stepwise_keeps_a_category_whole():
    levels = np.arange(ROW_COUNT) % 3
    y = 5.0 * (levels == 1) + np.random.default_rng(0).normal(size=ROW_COUNT)
    result = ols(np.column_stack([levels == 1, levels == 2]), y, variables=["zone", "zone"], stepwise=True)
    assert result.selected == ("zone",)
    assert len(result.terms) == 3


def test_collinear_fields_are_refused_without_selection():
    X, y = make_data()
    with pytest.raises(InputError, match=r"collinear.*stepwise"):
        ols(np.column_stack([X, X.sum(axis=1)]), y)


@pytest.mark.parametrize(
    "scenario",
    [
        "no effect, unequal variance",
        "no effect, each location 5 times",
        "no effect, smooth fields and errors",
        "no effect, stepwise",
    ],
)
def test_headline_rarely_names_a_false_association(scenario):
    assert get_study("ols", scenario).run(100)["the headline names an association"].mean <= 0.1


def test_headline_names_a_true_association():
    assert get_study("ols", "slope 0.25").run(100)["the headline names an association"].mean >= 0.65


def test_smearing_gives_unbiased_means():
    estimates = get_study("ols", "log response, skewed errors").run(100)
    assert estimates["predicted over true mean"].mean == pytest.approx(1, abs=0.03)
