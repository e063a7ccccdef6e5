"""Variable selection and the network on series, and on stations by dates."""

import numpy as np
import pytest

from geovariate.benchmarks.calibration import get_study
from geovariate.benchmarks.calibration.learning import SCENARIOS, generate_panel
from geovariate.core.learning.selection import select_variables
from geovariate.core.learning.shift_surrogates import generate_shift_surrogates, is_series_in_row_order
from geovariate.core.progress import ignore_progress

DATE_EFFECTS = "stations by dates, date effects"


def test_selection_at_stations_by_dates_finds_the_cause_alone():
    estimates = get_study("selectvariables", DATE_EFFECTS).run(6)
    assert estimates["selects an unrelated field"].mean <= 1 / 6
    assert estimates["selects a true cause"].mean == 1


def test_network_at_stations_by_dates_claims_true_skill_alone():
    estimates = get_study("neuralnetwork", DATE_EFFECTS).run(3)
    assert estimates["claims false skill"].mean == 0
    assert estimates["finds true skill"].mean >= 2 / 3


def test_surrogate_of_a_series_is_a_circular_shift():
    y = np.random.default_rng(0).normal(size=40)
    rows = generate_shift_surrogates(y[:, None], y, np.arange(40.0), None, count=1, seed=0, progress=ignore_progress)[0]
    surrogate = np.sort(y)[np.argsort(rows)]
    assert any(np.array_equal(surrogate, np.roll(y[::step], shift)) for step in (1, -1) for shift in range(40))
    assert not np.array_equal(surrogate, y)


def test_chance_level_of_a_panel_is_invariant_to_row_order_and_rotation():
    X, y, coords, times = generate_panel(np.random.default_rng(0), **SCENARIOS["the same, with 30 % of rows missing"])
    order = np.random.default_rng(1).permutation(len(y))
    rotated = coords @ np.array([[0.8, 0.6], [-0.6, 0.8]]) + 100
    expected = select_variables(X, y, coords=coords, times=times, shuffles=50).chance.levels
    actual = select_variables(X[order], y[order], coords=rotated[order], times=times[order], shuffles=50).chance.levels
    np.testing.assert_allclose(actual, expected)


def test_serially_correlated_rows_are_a_series():
    X, y, _, _ = generate_panel(np.random.default_rng(0), **SCENARIOS["one AR(1) series"])
    assert is_series_in_row_order(X, y)


@pytest.mark.parametrize("sort_column", [0, 1, 2], ids=["by the response", "by its cause", "by nothing"])
def test_independent_rows_are_not_a_series_however_sorted(sort_column):
    cause, noise, key = np.random.default_rng(0).normal(size=(3, 300))
    y = cause + noise / 2
    order = np.argsort((y, cause, key)[sort_column])
    assert not is_series_in_row_order(cause[order, None], y[order])
