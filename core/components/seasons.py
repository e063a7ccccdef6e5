"""Seasonal means, such as JJA or DJF, of monthly or daily values."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..dates import MONTH_NAMES
from ..errors import InputError
from ..formatting import format_list
from .time_axis import TimeAxis

MONTH_INITIALS = "".join(name[0] for name in MONTH_NAMES)
MIN_MONTH_COVERAGE = 0.8  # of a month's usual number of times; a mean of fewer would depend on which are missing


def parse_season(text: str) -> tuple[int, ...]:
    """Return the consecutive months, from 0, in `text`: their initials, as in DJF, one month's name, or "year".

    Raises:
        InputError: If `text` is none of these.
    """
    word = text.strip().lower()
    if word == "year":
        return tuple(range(12))
    for month, name in enumerate(MONTH_NAMES):
        if word in (name, name[:3]):
            return (month,)
    starts = [start for start in range(12) if (2 * MONTH_INITIALS).startswith(word, start)]
    if len(starts) != 1 or len(word) > 12:
        raise InputError(
            f'"{text}" is not a season (SEASON). Give the English initials of consecutive months, as in JJA or NDJFM, '
            'a month, as in Jul, or "year".'
        )
    return tuple((starts[0] + offset) % 12 for offset in range(len(word)))


def compute_seasonal_means(values: FloatArray, times: TimeAxis, months: tuple[int, ...]) -> tuple[FloatArray, TimeAxis]:
    """Return the mean of each year's monthly means, and the years. A season has the year of its last month.

    A site's mean is NaN unless it has every month, since a partial mean would be biased by the seasonal cycle.

    Args:
        values: The field (n, p), with NaN where missing.
        times: Its dates.
        months: The result of `parse_season`.

    Raises:
        InputError: If `times` are not dates, or no season is complete.
    """
    if not times.has_dates:
        raise InputError(
            f"SEASON needs dates such as 2024-07, but the times are {format_list(times.labels, max_items=3)}. "
            "Leave it empty."
        )
    years, calendar_months = np.divmod(times.month_numbers, 12)
    season_years = 1970 + years + (calendar_months > months[-1])
    distinct_years = np.unique(season_years)
    means = np.zeros((len(distinct_years), values.shape[1]))
    for month in months:
        masks = (season_years == distinct_years[:, None]) & (calendar_months == month)
        time_counts = masks.sum(axis=1)
        usual_count = np.median(time_counts[time_counts > 0]) if time_counts.any() else 1
        for year_means, mask in zip(means, masks, strict=True):
            counts = np.sum(~np.isnan(values[mask]), axis=0)
            year_means += np.nansum(values[mask], axis=0) / np.where(
                counts >= MIN_MONTH_COVERAGE * usual_count, counts * len(months), np.nan
            )
    is_complete = ~np.isnan(means).all(axis=1)
    if not is_complete.any():
        raise InputError("No year has values in every month of SEASON. Choose other months, or leave it empty.")
    complete_years = distinct_years[is_complete]
    return means[is_complete], TimeAxis([str(year) for year in complete_years], complete_years.astype(float))
