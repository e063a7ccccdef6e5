"""NetCDF time coordinates as labels, in the calendars of the Climate and Forecast (CF) conventions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date
from math import floor

import numpy as np

# UDUNITS' names and symbols, without a plural s.
SECONDS_PER_UNIT = {
    **dict.fromkeys(("nanosecond", "ns"), 1e-9),
    **dict.fromkeys(("microsecond", "usec", "us"), 1e-6),
    **dict.fromkeys(("millisecond", "millisec", "msec", "ms"), 1e-3),
    **dict.fromkeys(("second", "sec", "s"), 1),
    **dict.fromkeys(("minute", "min"), 60),
    **dict.fromkeys(("hour", "hr", "h"), 3_600),
    **dict.fromkeys(("day", "d"), 86_400),
    "week": 604_800,
}
MONTHS_PER_UNIT = {"month": 1, "mon": 1, "year": 12, "yr": 12, "common_year": 12}
SECONDS_PER_DAY = 86_400
MONTH_TOLERANCE = 1e-6  # an offset that rounding left just short of a month's start belongs to that month
LABEL_LENGTHS = (len("YYYY"), len("YYYY-MM"), len("YYYY-MM-DD"), len("YYYY-MM-DD hh:mm"))
UNITS_PATTERN = re.compile(
    r"(\w+) +(?:since|after|from) +(\d+)-(\d+)(?:-(\d+))?(?:[ t]+(\d+)(?::(\d+)(?::(\d+)[.\d]*)?)?)?"
    r"(?: *([+-])(\d\d?):?(\d\d)?)?"
)

GREGORIAN_CALENDARS = ("", "standard", "gregorian", "proleptic_gregorian")
GREGORIAN_START = (1582, 10, 15)
COMMON_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
LEAP_MONTH_LENGTHS = (31, 29, *COMMON_MONTH_LENGTHS[2:])
JULIAN_MONTH_LENGTHS = LEAP_MONTH_LENGTHS + 3 * COMMON_MONTH_LENGTHS  # a cycle of four years
MONTH_LENGTHS_BY_CALENDAR = {
    "360_day": (30,) * 12,
    "noleap": COMMON_MONTH_LENGTHS,
    "365_day": COMMON_MONTH_LENGTHS,
    "all_leap": LEAP_MONTH_LENGTHS,
    "366_day": LEAP_MONTH_LENGTHS,
}


def format_cf_times(offsets: Sequence[float], units: str, calendar: str) -> list[str] | None:
    """Return ISO labels in UTC, at the coarsest resolution that distinguishes the times, from years to seconds.

    Args:
        offsets: The values of the time coordinate.
        units: Its attribute `units`, such as "days since 1800-1-1".
        calendar: Its attribute `calendar`. An unknown one is read as Julian.

    Returns:
        A label per offset, or None if `units` is not a time unit or a date is out of range.
    """
    match = UNITS_PATTERN.match(units.strip().lower())
    if not match:
        return None
    unit = match[1] if match[1] in SECONDS_PER_UNIT else match[1].removesuffix("s")
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[1:7])
    zone_minutes = (60 * int(match[9] or 0) + int(match[10] or 0)) * (-1 if match[8] == "-" else 1)
    timestamps = []
    if unit in MONTHS_PER_UNIT:
        for offset in offsets:
            month_count = floor(12 * year + month - 1 + offset * MONTHS_PER_UNIT[unit] + MONTH_TOLERANCE)
            timestamps.append(f"{month_count // 12:04}-{month_count % 12 + 1:02}")
    elif unit in SECONDS_PER_UNIT:
        elapsed = np.multiply(offsets, SECONDS_PER_UNIT[unit]) + 3_600 * hour + 60 * (minute - zone_minutes) + second
        # Offsets in single precision can fall just short of a whole minute.
        resolution = 60 if (np.diff(np.unique(elapsed)) >= 60).all() else 1
        for total_seconds in elapsed.tolist():
            days, seconds = divmod(round(total_seconds / resolution) * resolution, SECONDS_PER_DAY)
            try:
                iso_date = _add_days((year, month, max(day, 1)), days, calendar.lower())
            except (ValueError, OverflowError):  # before year 1 or after 9999
                return None
            timestamps.append(f"{iso_date} {seconds // 3_600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}")
    else:
        return None
    for length in LABEL_LENGTHS:
        labels = [timestamp[:length] for timestamp in timestamps]
        if len(set(labels)) == len(set(timestamps)):
            return labels
    return timestamps


def _add_days(start: tuple[int, int, int], days: int, calendar: str) -> str:
    """Return the ISO date `days` after the year, month and day `start`."""
    year, month, day = start
    if calendar in GREGORIAN_CALENDARS:
        # Before October 1582 the standard calendar is the Julian one, which matters for "hours since 1-1-1".
        if start < GREGORIAN_START and calendar != "proleptic_gregorian":
            march_year = year - 1 if month <= 2 else year
            days += march_year // 100 - march_year // 400 - 2
        return date.fromordinal(date(*start).toordinal() + days).isoformat()
    month_lengths = MONTH_LENGTHS_BY_CALENDAR.get(calendar, JULIAN_MONTH_LENGTHS)
    month_starts = np.cumsum((0, *month_lengths)).tolist()
    years_per_cycle = len(month_lengths) // 12
    start_cycle, year_in_cycle = divmod(year, years_per_cycle)
    cycle_count, day_in_cycle = divmod(month_starts[12 * year_in_cycle + month - 1] + day - 1 + days, month_starts[-1])
    month_index = int(np.searchsorted(month_starts, day_in_cycle, side="right")) - 1
    end_year = (start_cycle + cycle_count) * years_per_cycle + month_index // 12
    return f"{end_year:04}-{month_index % 12 + 1:02}-{day_in_cycle - month_starts[month_index] + 1:02}"
