"""Screening space-time data for rarely observed times and sites."""

from __future__ import annotations

import numpy as np

from ....core.errors import InputError, SeriousWarning
from ....core.formatting import format_count, format_list
from ...framework.reporter import Reporter
from ...inputs.vector_reader import MAX_MINOR_EXCLUSION
from .space_time_data import SpaceTimeData

MAX_MISSING_FRACTION = 0.5


def drop_rare_times(reporter: Reporter, data: SpaceTimeData, prefix: str = "") -> SpaceTimeData:
    """Return `data` without the times that have under half as many values as is usual.

    It precedes `drop_incomplete_sites`, since reports between the regular times make every series look incomplete.

    Args:
        reporter: Receives the warnings.
        data: The data.
        prefix: Starts each message, as in "Predictor: ".

    Raises:
        InputError: If no time has a value.
    """
    counts = np.sum(~np.isnan(data.values), axis=1)
    if not counts.any():
        raise InputError(f'{prefix}"{data.name}" has no value at any time. Choose other fields or bands.')
    # The median over values, not over times, since the rare times can be the majority.
    sorted_counts = np.sort(counts)
    usual_count = sorted_counts[np.searchsorted(np.cumsum(sorted_counts), counts.sum() / 2)]
    is_rare = counts < (1 - MAX_MISSING_FRACTION) * usual_count
    if not is_rare.any():
        return data
    cause = f"with under half of the usual {usual_count:,} values" if counts[is_rare].any() else "without any value"
    reporter.warn(
        f"{prefix}Left out {format_count(is_rare.sum(), 'time')} {cause}: {format_list(np.array(data.times)[is_rare])}."
    )
    return data.select_times(np.flatnonzero(~is_rare))


def drop_incomplete_sites(
    reporter: Reporter, data: SpaceTimeData, prefix: str = "", time_indices: list[int] | slice = slice(None)
) -> SpaceTimeData:
    """Return `data` without the sites that are missing at over half of the times.

    Args:
        reporter: Receives the warning.
        data: The data.
        prefix: Starts each message, as in "Predictor: ".
        time_indices: The times that count.

    Raises:
        InputError: If no site remains.
    """
    is_dropped = np.isnan(data.values[time_indices]).mean(axis=0) > MAX_MISSING_FRACTION
    if is_dropped.all():
        raise InputError(
            f"{prefix}Every site is missing at over half of the times. Choose times with fewer missing values."
        )
    if is_dropped.any():
        id_clause = ""
        if data.features is not None:
            feature_ids = data.features.table.ids[is_dropped[data.features.site_indices]]
            id_clause = f" (feature id {format_list(feature_ids, quote=False)})"
        message = (
            f"{prefix}Left out {is_dropped.sum():,} of the {len(is_dropped):,} sites, which lack over half of the "
            f"times{id_clause}. They get no results."
        )
        reporter.warn(SeriousWarning(message) if is_dropped.mean() > MAX_MINOR_EXCLUSION else message)
    return data.filter_sites(~is_dropped)
