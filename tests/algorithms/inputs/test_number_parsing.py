"""Numbers stored as text: decimal marks, digit grouping, unit symbols and placeholders."""

import numpy as np
import pytest

from geovariate.algorithms.inputs.number_parsing import parse_numbers
from geovariate.core.errors import InputError


def parse_column(texts, mark="auto", **other_columns):
    return parse_numbers({"x": texts, **other_columns}, range(1, 100), mark)["x"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.5", " -2 ", "+3e2", ".5", "7.", "\u22124"], [1.5, -2, 300, 0.5, 7, -4]),
        (["1,5", "2", "1.234,5", "1,5E-3"], [1.5, 2, 1234.5, 0.0015]),
        (["1,234.5", "12", "1,234"], [1234.5, 12, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "12\u00a0345", "1'000"], [1234.5, 12345, 1000]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["", "NA", "n/a", "#N/A", "NaN", "NULL", "007"], [np.nan] * 6 + [7]),
    ],
)
def test_locale_formats_are_parsed(texts, expected):
    np.testing.assert_array_equal(parse_column(texts), expected)


@pytest.mark.parametrize("text", ["1_000", "12 5", "0x10", "<0.5", "1.2.3", "2024-01-02", "١٢"])
def test_non_numeric_text_is_named(text):
    with pytest.raises(InputError, match=f'"x" holds "{text}" in feature 2, which is not a number'):
        parse_column(["1", text])


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["12", "1,234"], {}, r'"1,234" in feature 2, which is ambiguous.*DECIMAL_MARK'),
        (["1.234"], {"other": ["2,5"]}, r'"1\.234" in feature 1, which is ambiguous'),
        (["1.5", "2,5"], {}, r'mixes.*"1\.5" in feature 1.*"2,5" in feature 2'),
        (["2,5"], {"mark": "point"}, "no number with a decimal point"),
    ],
)
def test_ambiguous_or_inconsistent_decimal_mark_is_refused(texts, options, message):
    with pytest.raises(InputError, match=message):
        parse_column(texts, **options)


@pytest.mark.parametrize(("mark", "other_text", "expected"), [("comma", "2,5", 1.234), ("point", "2.5", 1234)])
def test_ambiguous_decimal_mark_is_resolved_by_other_fields_or_the_parameter(mark, other_text, expected):
    assert parse_column(["1,234"], other=[other_text]) == expected
    assert parse_column(["1,234"], mark) == expected


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["12.5%", "-3 %", "100%", "0"], [12.5, -3, 100, 0]),
        (["12,5\u00a0%", "%7"], [12.5, 7]),
        (["$1,234.50", "-$5", "$-6", "($7.25)", "$(8)", "9"], [1234.5, -5, -6, -7.25, -8, 9]),
        (["1.234,50 €", "€ 2,5"], [1234.5, 2.5]),
        (["£3", "n/a", "£ -"], [3, np.nan, np.nan]),
    ],
)
def test_per_cent_and_currency_signs_are_dropped(texts, expected):
    np.testing.assert_array_equal(parse_column(texts), expected)


@pytest.mark.parametrize("texts", [["$1", "€2"], ["5%", "0.07"], ["5%", "$7"]])
def test_mixed_units_are_refused(texts):
    with pytest.raises(InputError, match="mixes units") as raised:
        parse_column(texts)
    for feature_id, text in enumerate(texts, start=1):
        assert f'"{text}" in feature {feature_id}' in str(raised.value)


@pytest.mark.parametrize("placeholder", ["-", "\u2013", ".", "..", "\u2026", ":", "#DIV/0!", "#VALUE!", "<Null>", " "])
@pytest.mark.parametrize("unit", ["", "%"])
def test_placeholder_is_missing(placeholder, unit):
    np.testing.assert_array_equal(parse_column([f"1.5{unit}", placeholder]), [1.5, np.nan])
