"""Dates written as text, by one list of `strptime` formats. Nothing here depends on the locale."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np

from .arrays import FloatArray
from .cancellation import raise_if_cancelled

# After `_normalise_date`: hyphens separate the parts, and "#" marks a month that was a name or a quarter.
DATE_FORMATS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y-%m", "%m-%Y"),
    *("%Y-#%m-%d", "%d-#%m-%Y", "#%m-%d-%Y", "%d-#%m-%y", "#%m-%d-%y", "%Y-#%m", "#%m-%Y"),
    *("#%m-%y", "%y-#%m", "#%m-%d", "%d-#%m"),
)
CLOCK_FORMATS = tuple(clock + zone for zone in ("", "%z") for clock in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f"))
MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
DATE_REMEDY = "Write dates as 2024-07-31, or use a field of the type Date."
DEFAULT_YEAR = 2000  # of a date without one; a leap year
MAX_SHORT_YEAR = 2039  # beside years of the 1900s, a later two-digit year may be of the 1900s too

# strptime's %b and %p follow the locale, which QGIS sets to the user's.
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 4, None)}
_MONTH_NUMBERS |= {f"q{quarter}": 3 * quarter - 2 for quarter in (1, 2, 3, 4)}
_CLOCK_SEPARATOR = re.compile(r"[t _]+(?=\d\d?:)")
_COMPACT_DATE = re.compile(r"((?:18|19|20|21)\d\d)m?(\d\d)(\d\d)?")
_DATE_TOKEN = re.compile(r"q\d|\d+|[a-z]+|[^-/._, ]")


def find_date_readings(texts: Sequence[str]) -> list[FloatArray]:
    """Return each distinct way to read all `texts` (n,) in one format, as seconds (n,) since 1970 in UTC.

    There is none if a text is no date, and there are several if day, month, year or century is ambiguous.
    """
    if not is_date_text(texts[0]):
        return []
    date_texts, clock_seconds = _split_dates(texts)
    if np.isnan(clock_seconds).any():
        return []
    distinct_texts, text_indices = np.unique(date_texts, return_inverse=True)
    readings: list[FloatArray] = []
    for date_format in DATE_FORMATS:
        raise_if_cancelled()
        try:
            dates = [_parse_date(text, date_format) for text in distinct_texts]
        except ValueError:
            continue
        alternatives = [dates]
        if "%y" in date_format and min(dates).year < 2000 and max(dates).year > MAX_SHORT_YEAR:
            alternatives.append([d.replace(year=d.year - 100) if d.year > MAX_SHORT_YEAR else d for d in dates])
        for alternative in alternatives:
            seconds = np.array([date.timestamp() for date in alternative])[text_indices] + clock_seconds
            if not any(np.array_equal(seconds, reading) for reading in readings):
                readings.append(seconds)
    return readings


def is_date_text(text: str) -> bool:
    """Return whether `text` is a date in any format."""
    (date_text,), (clock_seconds,) = _split_dates([text])
    return not np.isnan(clock_seconds) and any(_matches_format(date_text, form) for form in DATE_FORMATS)


def find_first_mismatch(texts: Sequence[str]) -> int:
    """Return the index of the first of `texts` that no format reads together with all before it, or their number."""
    date_texts, clock_seconds = _split_dates(texts)
    matches_format = cache(_matches_format)
    formats = list(DATE_FORMATS)
    for index, text in enumerate(date_texts):
        formats = [date_format for date_format in formats if matches_format(text, date_format)]
        if not formats or np.isnan(clock_seconds[index]):
            return index
    return len(texts)


def has_same_order(first: FloatArray, second: FloatArray) -> bool:
    """Return whether the values `first` and `second` (n,) have the same ranks, ties included."""
    return np.array_equal(np.unique(first, return_inverse=True)[1], np.unique(second, return_inverse=True)[1])


def _split_dates(texts: Sequence[str]) -> tuple[list[str], FloatArray]:
    """Return the normalised dates, and the times of day in seconds. Each distinct part is parsed once."""
    normalise_date = cache(_normalise_date)
    parse_clock = cache(_parse_clock)
    parts = [_CLOCK_SEPARATOR.split(text.strip().lower(), maxsplit=1) for text in texts]
    clock_seconds = np.array([parse_clock(part[1]) if len(part) > 1 else 0.0 for part in parts])
    return [normalise_date(part[0]) for part in parts], clock_seconds


def _normalise_date(text: str) -> str:
    if match := _COMPACT_DATE.fullmatch(text):
        return "-".join(filter(None, match.groups()))
    if not text[:1].isalnum():  # such as a negative number
        return text
    tokens = _DATE_TOKEN.findall(text)
    return "-".join(f"#{_MONTH_NUMBERS[token]}" if token in _MONTH_NUMBERS else token for token in tokens)


def _parse_date(text: str, date_format: str) -> datetime:
    if "%y" not in date_format.lower():
        return _parse_date(f"{text} {DEFAULT_YEAR}", f"{date_format} %Y")
    return datetime.strptime(text, date_format).replace(tzinfo=UTC)


def _matches_format(text: str, date_format: str) -> bool:
    with suppress(ValueError):
        return bool(_parse_date(text, date_format))
    return False


def _parse_clock(text: str) -> float:
    """Return the seconds since midnight in UTC, or NaN."""
    text = text.upper().removesuffix("UTC").removesuffix("GMT").replace(" ", "").replace("\u202f", "")
    if text[-3:-2] in ("+", "-"):  # PostgreSQL omits the minutes of an offset
        text += ":00"
    is_afternoon = text.endswith("PM")
    has_period = text.endswith(("AM", "PM"))
    for clock_format in CLOCK_FORMATS:
        with suppress(ValueError):
            if has_period:
                clock = datetime.strptime(text[:-2], clock_format.replace("%H", "%I"))
            else:
                clock = datetime.strptime(text, clock_format)
            elapsed = clock.replace(tzinfo=None) - datetime(1900, 1, 1) - (clock.utcoffset() or timedelta())
            return (elapsed + timedelta(hours=12 * is_afternoon)).total_seconds()
    return np.nan
