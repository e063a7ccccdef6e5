"""Variable selection against reference values and planted truths."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from geovariate.core.errors import InputError
from geovariate.core.learning.choice import Rules
from geovariate.core.learning.selection import select_variables
from geovariate.tests.helpers.learning_data import REFERENCE_ESTIMATORS, transform_to_rainfall
from geovariate.tests.helpers.reference_data import read_reference_csv, read_reference_json


def run_selection(X, y, names=None, shuffles=100, seed=1, **rules):
    return select_variables(X, y, names=names, shuffles=shuffles, seed=seed, rules=Rules(**rules))


@cache
def run_reference_selection(**rules):
    columns = read_reference_csv("selection/ranking.csv")
    names = [name for name in columns if name != "target"]
    return run_selection(np.column_stack([columns[name] for name in names]), columns["target"], names, **rules)


def make_tied_data():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(200, 6))
    X = np.round(Z * [1, 1, 3, 0.5, 10, 1])
    y = np.round(transform_to_rainfall(Z[:, 0] + 0.3 * rng.normal(size=200)))
    return X, y


@pytest.mark.parametrize("estimator_name", REFERENCE_ESTIMATORS)
def test_scores_match_reference_values(estimator_name):
    result = run_reference_selection(**REFERENCE_ESTIMATORS[estimator_name])
    expected = read_reference_json("selection/expected.json")["ranking"]
    np.testing.assert_allclose(result.mi, [expected[name][estimator_name] for name in result.names], atol=1e-8)
    np.testing.assert_allclose(result.pearson, [expected[name]["pearson"] for name in result.names], atol=1e-12)


@pytest.mark.parametrize("estimator_name", REFERENCE_ESTIMATORS)
def test_nonlinear_cause_outranks_noise_by_information_but_not_by_correlation(estimator_name):
    result = run_reference_selection(**REFERENCE_ESTIMATORS[estimator_name])
    assert result.rank[:3].tolist() == [1, 2, 3]
    assert result.pearson_rank[2] > result.pearson_rank[result.names.index("noise5")]


@pytest.mark.parametrize("estimator_name", REFERENCE_ESTIMATORS)
def test_redundant_variable_is_skipped(estimator_name):
    result = run_reference_selection(**REFERENCE_ESTIMATORS[estimator_name])
    assert result.selected == ("linear", "curved")
    assert result.redundant == {"copy": "linear"}
    assert result.notes == ()


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"count": 2, "strategy": "top"}, ("linear", "copy")),
        ({"count": 3, "forced": ("noise3", "copy")}, ("noise3", "copy", "curved")),
        ({"forced": ("linear", "copy")}, ("linear", "copy", "curved")),
    ],
)
def test_selection_follows_count_strategy_and_forced_variables(rules, expected):
    assert run_reference_selection(**rules).selected == expected


def test_insignificant_selection_emits_warning():
    assert 'not above the chance level: "noise6"' in run_reference_selection(count=3).notes[0]


def test_unreachable_count_emits_warning():
    assert "Selected 9 fields instead of COUNT=50" in run_reference_selection(count=50).notes[-1]


def test_monotone_transforms_and_sums_are_redundant():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    X = np.column_stack([a, b, -np.exp(3 * a), a + b, noise])
    result = run_selection(X, a + b, ["a", "b", "exp", "total", "noise"], count=5, forced=["a", "b"])
    assert result.selected == ("a", "b", "noise")
    assert result.redundant["exp"] == "a"


@pytest.mark.parametrize("estimator", ["neighbours", "parzen"])
def test_tied_data_are_invariant_to_order_and_units(estimator):
    X, y = make_tied_data()
    order = np.random.default_rng(1).permutation(len(y))
    expected = run_selection(X, y, estimator=estimator)
    actual = run_selection(X[order, ::-1] * 0.3048 + 273.15, y[order] / 25.4, expected.names[::-1], estimator=estimator)
    np.testing.assert_allclose(actual.mi[::-1], expected.mi, atol=1e-9)
    assert actual.chance.level == pytest.approx(expected.chance.level, abs=1e-9)
    assert actual.selected == expected.selected == ("x1",)


@pytest.mark.parametrize("estimator", ["neighbours", "parzen"])
def test_scores_of_tied_data_are_independent_of_seed(estimator):
    X, y = make_tied_data()
    expected = run_selection(X, y, seed=1, estimator=estimator).mi
    np.testing.assert_array_equal(run_selection(X, y, seed=9, estimator=estimator).mi, expected)


def test_spearman_with_ties_matches_scipy():
    X, y = make_tied_data()
    np.testing.assert_allclose(run_selection(X, y).spearman, stats.spearmanr(X, y)[0][-1, :-1], atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "COUNT=0.*at least 1"),
        ({"count": 1, "forced": ["x1", "x2"]}, "FORCED has 2 fields, but COUNT=1"),
        ({"forced": ["z"]}, 'not candidates: "z"'),
        ({"neighbours": 30}, "NEIGHBOURS=30"),
        ({"copy_limit": 0}, "COPY_LIMIT=0"),
        ({"estimator": "bins"}, 'estimator.*"bins"'),
        ({"shuffles": 5}, "at least 50"),
        ({"shuffles": 10**6}, "the limit is 100,000"),
    ],
)
def test_invalid_options_raise_input_error(options, message):
    X = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.raises(InputError, match=message):
        run_selection(X[:, :2], X[:, 2], **options)


@pytest.mark.parametrize(("no_data_code", "row_count"), [(-9999, 1), (9999, 12), (-3.4e38, 3)])
def test_cause_with_no_data_code_is_selected(no_data_code, row_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = X[:, 0] ** 2 + X[:, 1] + 0.3 * rng.normal(size=200)
    X[:row_count, 0] = no_data_code
    result = run_selection(X, y, list("abcd"), shuffles=50)
    assert set(result.selected) == {"a", "b"}
