"""Time labels: NetCDF calendars, keys, order and groups."""

import numpy as np
import pytest

from geovariate.core.components.cf_calendars import format_cf_times
from geovariate.core.components.time_axis import TimeAxis
from geovariate.core.components.time_labels import (
    extract_time_keys,
    parse_time_groups,
)
from geovariate.core.errors import InputError


@pytest.mark.parametrize(
    ("offsets", "units", "calendar", "expected"),
    [
        ([59548.5, 59914], "days since 1800-1-1 00:00:00", "gregorian", ["1963", "1964"]),
        ([17067072, 17067096], "hours since 1-1-1 00:00:0.0", "", ["1948-01-01", "1948-01-02"]),
        ([0, 31, 59], "days since 2001-01-01", "proleptic_gregorian", ["2001-01", "2001-02", "2001-03"]),
        (
            [58, 59, 365, 366],
            "days since 2000-01-01",
            "noleap",
            ["2000-02-28", "2000-03-01", "2001-01-01", "2001-01-02"],
        ),
        ([58, 59, 360], "days since 2000-01-01", "360_day", ["2000-02-29", "2000-02-30", "2001-01-01"]),
        ([58, 59], "days since 1900-01-01", "julian", ["1900-02-28", "1900-02-29"]),
        ([0.5, 11.5, 12.5], "months since 1960-01-01", "360", ["1960-01", "1960-12", "1961-01"]),
        ([0, 21600], "seconds since 2020-05-01T12:00:00Z", "standard", ["2020-05-01 12:00", "2020-05-01 18:00"]),
        ([0, 24], "hrs since 2020-05-01", "", ["2020-05-01", "2020-05-02"]),
        ([0, 30_000], "milliseconds since 1970-01-01", "", ["1970-01-01 00:00:00", "1970-01-01 00:00:30"]),
        ([0, 1], "hours since 1992-10-8 15:15:00.0 -6:00", "", ["1992-10-08 21:15", "1992-10-08 22:15"]),
        ([0, 1], "hours since 2020-01-01T09:30:00+0530", "", ["2020-01-01 04:00", "2020-01-01 05:00"]),
        ([500, 850], "hPa", "", None),
    ],
)
def test_cf_times_are_formatted_in_their_calendar(offsets, units, calendar, expected):
    assert format_cf_times(offsets, units, calendar) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["sst_1998_01", "sst_1998_02"], ["1998-01", "1998-02"]),
        (["z500_1998_9", "z500_1998_10"], ["1998-09", "1998-10"]),
        (["t2m_1998", "t2m_1999"], ["1998", "1999"]),
        (["t01", "t10"], ["1", "10"]),
        (["jan1998", "feb1999"], ["jan1998", "feb1999"]),
    ],
)
def test_time_keys_omit_common_affixes(labels, expected):
    assert extract_time_keys(labels) == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["t9", "t10"],
        ["-3", "1.25", "1.5"],
        ["11.2018", "02.2019", "03.2019"],
        ["rain_Dec_2001", "rain_Jan_2002", "rain_Apr_2002"],
        ["X2001.12.15", "X2002.01.15"],
        ["2020-01-01 12:30 AM", "2020-01-01 11:00 AM", "2020-01-01 12:00 PM", "2020-01-01 01:00 PM"],
    ],
)
def test_labels_sort_chronologically(labels):
    axis = TimeAxis.from_labels(labels[::-1], is_sequence=False)
    assert axis.select_times(axis.compute_order()).labels == labels


@pytest.mark.parametrize(
    "template",
    [
        *("{0:%m.%Y}", "{0.year}.{0.month}", "{0:%b-%y}", "{0.month}/1/{0:%y}", "{0:%d/%m/%Y}", "{0:%d-%b-%y}"),
        *("{0:%Y%m}", "{0:%Y%m%d}", "sst_{0.year}_{0.month}", "m{0:%Y-%m}", "{0:%YM%m}"),
    ],
)
def test_monthly_series_settles_its_reading(template):
    months = np.arange("2018-07", "2020-09", dtype="datetime64[M]")
    axis = TimeAxis.from_labels([template.format(month) for month in months.tolist()], is_sequence=False)
    assert axis.has_dates
    np.testing.assert_array_equal(axis.dates, months)


@pytest.mark.parametrize("labels", [["03/04/2024", "04/03/2024", "05/05/2024"], ["2019.2", "2019.11", "2020.5"]])
def test_ambiguous_order_is_rejected(labels):
    with pytest.raises(InputError, match="ambiguous"):
        TimeAxis.from_labels(labels, is_sequence=False)


def test_stored_order_settles_day_and_month():
    axis = TimeAxis.from_labels(["03/04/2024", "04/03/2024", "05/05/2024"])
    assert axis.dates[0] == np.datetime64("2024-03-04")


def test_day_of_another_calendar_stays_in_its_month():
    assert TimeAxis.from_iso_labels(["2001-02-30", "2001-03-01"]).dates[0] == np.datetime64("2001-02-28")


def test_groups_expand_ranges_and_add_remaining_times():
    groups = parse_time_groups("Warm: 1990, 1992..1993", ["1990", "1991", "1992", "1993"])
    assert {name: mask.tolist() for name, mask in groups.items()} == {
        "Warm": [True, False, True, True],
        "All other times": [False, True, False, False],
    }


def test_group_with_unknown_time_is_rejected():
    with pytest.raises(InputError, match='"Warm" names "1890"'):
        parse_time_groups("Warm: 1890", ["1990", "1991"])
