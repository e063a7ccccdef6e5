"""Applying SEASON and ANOMALIES to the times of space-time data."""

from __future__ import annotations

from dataclasses import replace

from ....core.components.climatology import infer_months
from ....core.components.seasons import compute_seasonal_means
from ....core.components.time_axis import TimeAxis
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from .space_time_data import SpaceTimeData


def average_season(data: SpaceTimeData, months: tuple[int, ...], *, year_offset: int = 0) -> SpaceTimeData:
    """Return each year's mean of `data` over `months`, labelled with its year plus `year_offset`."""
    values, time_axis = compute_seasonal_means(data.values, data.time_axis, months)
    years = time_axis.positions + year_offset
    return replace(data, values=values, time_axis=TimeAxis([f"{year:.0f}" for year in years], years))


def resolve_numbered_times(arguments: Arguments, reporter: Reporter, data: SpaceTimeData) -> SpaceTimeData:
    """Return `data`, with numbered times as months if ANOMALIES in `arguments` or the values say so."""
    choice = arguments.get_choice("ANOMALIES")
    if choice == "mean":
        return data
    time_axis = infer_months(data.values, data.time_axis, is_certain=choice == "seasonal")
    if time_axis is not data.time_axis and choice == "auto":
        reporter.warn(
            "The times have no dates, but the values repeat every 12 times, so they were taken as months and the "
            "seasonal cycle was removed. To keep it, set ANOMALIES to mean."
        )
    return replace(data, time_axis=time_axis)
