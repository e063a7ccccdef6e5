"""Detection of missing-value codes, gross values and totals: its power, and its rate of false alarms."""

import numpy as np
import pytest

from geovariate.algorithms.inputs.screening.missing_codes import ValueCounts, find_codes
from geovariate.algorithms.inputs.screening.total_rows import find_total_row
from geovariate.benchmarks.calibration.screening import CLEAN_FIELDS
from geovariate.core.numerics.gross_values import find_gross_values

REPLICATE_COUNT = 500


def find_codes_in(values):
    return find_codes(ValueCounts.from_values(np.asarray(values, dtype=float)))


def make_income(n=400):
    return np.round(np.random.default_rng(0).normal(600, 100, n))


@pytest.mark.parametrize(
    "code",
    [-9999, -999, -99, -9, 9999, 99999, -999.9, 9999.99, -666666666, -8888, -32768, 65535, -2147483648, 1e20, -3.4e38],
)
def test_conventional_code_is_found_with_its_count(code):
    assert find_codes_in([*make_income(), code, code, code]) == {code: 3}


def test_code_stored_in_single_precision_is_found():
    code = float(np.float32(-999.9))
    assert find_codes_in([*make_income(), code]) == {code: 1}


def test_several_codes_are_found_on_both_sides():
    assert find_codes_in([*make_income(), -9999, -99, -99, 99999]) == {-9999: 1, -99: 2, 99999: 1}


def test_negative_code_is_found_in_a_wide_positive_field():
    population = np.round(np.random.default_rng(0).lognormal(10, 1.5, 300))
    assert find_codes_in([*population, -999]) == {-999: 1}


def test_code_is_found_in_a_rating_scale():
    assert find_codes_in([*np.tile([1, 2, 3, 4, 5], 20), 99]) == {99: 1}


@pytest.mark.parametrize(
    "values",
    [
        [*range(500, 1500, 7), 999],
        [*range(-300, 300, 7), -99],
        [*range(400, 980, 3), 999, 999],
        [*np.tile([0, 1, 2, 3], 500), -1],
        [*np.tile(np.arange(256), 3)],
        [0] * 50 + [255] * 50,
        [*make_income(), 12345],
    ],
    ids=["999 inside", "-99 inside", "999 at the top", "basement", "saturated", "mask", "unconventional"],
)
def test_true_value_is_not_a_code(values):
    assert find_codes_in(values) == {}


@pytest.mark.parametrize("n", [30, 400])
@pytest.mark.parametrize("name", CLEAN_FIELDS)
def test_clean_fields_keep_every_value_and_rarely_warn(name, n):
    rng = np.random.default_rng(1)
    fields = [CLEAN_FIELDS[name](rng, n).astype(float) for _ in range(REPLICATE_COUNT)]
    assert not any(map(find_codes_in, fields))
    assert np.mean([len(find_gross_values(field)) > 0 for field in fields]) <= 0.01


@pytest.mark.parametrize("factor", [10, 100, -10])
def test_one_mistyped_value_is_gross(factor):
    income = make_income()
    income[17] *= factor
    assert find_gross_values(income).tolist() == [17]


def test_several_mistyped_prices_are_gross():
    prices = np.random.default_rng(0).lognormal(12, 0.4, 3000)
    prices[:15] *= 100
    assert find_gross_values(prices).tolist() == list(range(15))


@pytest.mark.parametrize("position", [0, 5, 20])
def test_total_row_is_found_beside_a_rate(position):
    cases, population = np.random.default_rng(0).integers(10, 900, (2, 20)).astype(float)
    columns = [np.insert(column, position, column.sum()) for column in (cases, population)]
    assert find_total_row([*columns, columns[0] / columns[1]], is_table=True) == position


def test_small_count_that_equals_the_sum_of_the_rest_is_not_a_total():
    assert find_total_row([np.array([1.0, 0, 1, 1, 3]), np.array([5.0, 2, 7, 1, 4])], is_table=True) is None
