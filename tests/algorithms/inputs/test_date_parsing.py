"""Times as a quantity."""

import numpy as np
import pytest

from geovariate.algorithms.inputs.date_parsing import parse_times
from geovariate.core.dates import is_date_text
from geovariate.core.errors import InputError


def parse_texts(*texts):
    return parse_times("time", texts, range(1, len(texts) + 1), "auto")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("02.2019", "2019-02"),
        ("01-Feb-19", "2019-02-01"),
        ("Sept. 5, 2019", "2019-09-05"),
        ("2019 Q3", "2019-07"),
        ("25/12/1999", "1999-12-25"),
        ("2020-01-01 01:00 PM", "2020-01-01T13:00"),
        ("2020-01-01 12:05:00 am", "2020-01-01T00:05"),
        ("2020-01-01T09:30:00.000+05:30", "2020-01-01T04:00"),
        ("2020-01-01 09:00:00-03", "2020-01-01T12:00"),
    ],
)
def test_date_is_parsed_to_seconds(text, expected):
    assert parse_texts(text)[0] == np.datetime64(expected, "s").astype(float)


def test_decimal_years_stay_numbers():
    assert parse_texts("2019.5", "2019.2", "2020.1").tolist() == [2019.5, 2019.2, 2020.1]


@pytest.mark.parametrize(
    "texts", [("01/02/2019", "01/03/2019"), ("2019.2", "2019.11"), ("2/1/19", "3/1/19"), ("25-Dec-55", "25-Dec-85")]
)
def test_ambiguous_dates_are_rejected_even_in_one_order(texts):
    with pytest.raises(InputError, match="ambiguous"):
        parse_texts(*texts)


def test_text_in_another_format_is_named():
    with pytest.raises(InputError, match='"12/25/2019" in feature 3'):
        parse_texts("25/12/2019", "01/12/2019", "12/25/2019")


@pytest.mark.parametrize("text", ["May", "A-1-2", "10-20", "zone 1 2", ""])
def test_category_is_no_date(text):
    assert not is_date_text(text)
