"""The predictor and the response of `pcrforecast`, matched by their time labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....core.components.pcr import MIN_TIME_COUNT
from ....core.components.seasons import parse_season
from ....core.components.time_axis import TimeAxis
from ....core.components.time_labels import extract_time_keys, parse_label_list
from ....core.errors import InputError
from ....core.formatting import format_count, format_list
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from .calendar_options import average_season, resolve_numbered_times
from .missing_values import drop_incomplete_sites, drop_rare_times
from .space_time_data import SpaceTimeData
from .space_time_rasters import read_raster_data, read_raster_list
from .space_time_readers import read_layer_data


@dataclass(frozen=True, eq=False)
class ForecastInputs:
    """All `predictors` and `response` have the same times, in chronological order."""

    predictors: list[SpaceTimeData]
    response: SpaceTimeData
    new_predictors: list[SpaceTimeData]  # at the times to forecast


def read_forecast_inputs(arguments: Arguments, reporter: Reporter) -> ForecastInputs:
    """Read both fields in `arguments`, and split the predictor's times, warning `reporter` of what is left out.

    Raises:
        InputError: If the times cannot be matched, or too few are shared.
    """
    predictor = _read_labelled_data(arguments, reporter, "PREDICTOR")
    response = _read_labelled_data(arguments, reporter, "RESPONSE")
    _check_time_labels(arguments, reporter, predictor, response)
    further = [
        _apply_labels(arguments, data, "PREDICTOR_TIMES")
        for data in read_raster_list(arguments, reporter, "FURTHER_PREDICTORS")
    ]
    response = drop_rare_times(reporter, response, "Response: ")
    predictors = [drop_rare_times(reporter, data, "Predictor: ") for data in (predictor, *further)]
    predictors, response = _average_seasons(arguments, predictors, response)
    predictors = _select_common_times(reporter, predictors)
    predictor = predictors[0]

    predictor_keys, response_keys = _build_matching_keys(predictor.time_axis, response.time_axis)
    predictor_indices = {key: index for index, key in enumerate(predictor_keys)}
    response_indices = {key: index for index, key in enumerate(response_keys)}
    shared_times = [time for time in predictor_keys if time in response_indices]
    if len(shared_times) < MIN_TIME_COUNT:
        raise InputError(
            f"The two fields share {format_count(len(shared_times), 'time')}, and a forecast needs at least "
            f"{MIN_TIME_COUNT}. The predictor has {format_list(predictor_indices, max_items=3)}; the response has "
            f"{format_list(response_indices, max_items=3)}. If those are the same times under other names, type their "
            "labels (PREDICTOR_TIMES or RESPONSE_TIMES, under Advanced)."
        )
    if unmatched_times := [time for time in response_indices if time not in predictor_indices]:
        reporter.warn(
            f"Left out {format_count(len(unmatched_times), 'time')} that only the response has: "
            f"{format_list(unmatched_times)}."
        )

    training_indices = [predictor_indices[time] for time in shared_times]
    new_indices = [predictor_indices[time] for time in predictor_keys if time not in response_indices]
    predictors = [drop_incomplete_sites(reporter, data, "Predictor: ", training_indices) for data in predictors]
    predictors[0] = resolve_numbered_times(arguments, reporter, predictors[0])
    response = response.select_times([response_indices[time] for time in shared_times])
    return ForecastInputs(
        predictors=[data.select_times(training_indices) for data in predictors],
        response=drop_incomplete_sites(reporter, response, "Response: "),
        new_predictors=[data.select_times(new_indices) for data in predictors],
    )


def _read_labelled_data(arguments: Arguments, reporter: Reporter, name: str) -> SpaceTimeData:
    """Read PREDICTOR or RESPONSE from its raster or its layer, with normalised time labels."""
    raster_name = f"{name}_RASTER"
    is_predictor = name == "PREDICTOR"
    if arguments.is_set(name) == arguments.is_set(raster_name):
        raise InputError(
            f"Give exactly one of {arguments.format_label(raster_name)} and {arguments.format_label(name)}."
        )
    if arguments.is_set(raster_name):
        data = read_raster_data(arguments, reporter, raster_name, f"{name}_", apply_mask=is_predictor)
    elif is_predictor and (arguments.is_set("MASK") or arguments.is_set("MASK_RASTER")):
        raise InputError("MASK and MASK_RASTER apply only to PREDICTOR_RASTER. For a layer, select its features.")
    else:
        data = read_layer_data(arguments, reporter, name, f"{name}_")
    return _apply_labels(arguments, data, f"{name}_TIMES")


def _apply_labels(arguments: Arguments, data: SpaceTimeData, times_name: str) -> SpaceTimeData:
    """Return `data` in chronological order, with any labels in the parameter `times_name`, normalised."""
    if arguments.is_set(times_name):
        labels = parse_label_list(arguments.get_string(times_name))
        if not len(labels) == len(set(labels)) == len(data.times):
            raise InputError(
                f"{arguments.format_label(times_name)} has {format_count(len(set(labels)), 'different label')} for "
                f"{format_count(len(data.times), 'time')}. Give one for each, as in 1991..2020."
            )
        data = replace(data, time_axis=TimeAxis.from_labels(labels), has_time_labels=True)
    return replace(data, time_axis=replace(data.time_axis, labels=extract_time_keys(data.times))).sort_times()


def _check_time_labels(
    arguments: Arguments, reporter: Reporter, predictor: SpaceTimeData, response: SpaceTimeData
) -> None:
    """Raise `InputError` unless both have time labels, or both have none and the same band numbers."""
    if predictor.has_time_labels and response.has_time_labels:
        return
    if predictor.has_time_labels or response.has_time_labels or predictor.times != response.times:
        name = "RESPONSE" if predictor.has_time_labels else "PREDICTOR"
        raise InputError(
            f"The bands of {arguments.format_label(f'{name}_RASTER')} have no time labels, so they cannot be matched "
            f"with the other field's times. Type them in {arguments.format_label(f'{name}_TIMES')}, as in 1991..2020."
        )
    reporter.warn("Neither raster labels its bands with times, so bands with the same number were matched.")


def _average_seasons(
    arguments: Arguments, predictors: list[SpaceTimeData], response: SpaceTimeData
) -> tuple[list[SpaceTimeData], SpaceTimeData]:
    """Apply SEASON and PREDICTOR_SEASON. A field that has years already is taken as seasonal means."""
    if not (arguments.is_set("SEASON") or arguments.is_set("PREDICTOR_SEASON")):
        return predictors, response
    months = parse_season(arguments.get_string("SEASON") or "year")
    predictor_months = months
    if arguments.is_set("PREDICTOR_SEASON"):
        predictor_months = parse_season(arguments.get_string("PREDICTOR_SEASON"))
    year_offset = int(predictor_months[-1] > months[-1])
    predictors = [
        average_season(data, predictor_months, year_offset=year_offset)
        if data.time_axis.has_dates or not response.time_axis.has_dates
        else data
        for data in predictors
    ]
    if response.time_axis.has_dates:
        response = average_season(response, months)
    return predictors, response


def _select_common_times(reporter: Reporter, predictors: list[SpaceTimeData]) -> list[SpaceTimeData]:
    """Return `predictors` at the times that all have."""
    first, *others = predictors
    matches = []
    for other in others:
        first_keys, other_keys = _build_matching_keys(first.time_axis, other.time_axis)
        other_indices = {key: index for index, key in enumerate(other_keys)}
        matches.append(np.array([other_indices.get(key, -1) for key in first_keys]))
        if np.sum(matches[-1] >= 0) < MIN_TIME_COUNT or other.has_time_labels != first.has_time_labels:
            raise InputError(
                f'"{other.name}" (FURTHER_PREDICTORS) has the times {format_list(other.times, max_items=3)}, and the '
                f"first predictor {format_list(first.times, max_items=3)}. They must share at least {MIN_TIME_COUNT}."
            )
    is_common = np.all([np.ones(len(first.times), dtype=bool), *(indices >= 0 for indices in matches)], axis=0)
    if not is_common.all():
        times = format_list(np.array(first.times)[~is_common])
        reporter.warn(f"Left out {format_count(np.sum(~is_common), 'time')} that a further predictor lacks: {times}.")
    all_indices = [np.arange(len(first.times)), *matches]
    return [data.select_times(indices[is_common]) for data, indices in zip(predictors, all_indices, strict=True)]


def _build_matching_keys(predictor: TimeAxis, response: TimeAxis) -> tuple[list[str], list[str]]:
    """Return the texts by which times are matched: their months or dates, however written, or else their labels."""
    if predictor.has_dates and response.has_dates:
        unit: Literal["M", "auto"] = "M" if predictor.is_monthly and response.is_monthly else "auto"
        predictor_keys, response_keys = (
            np.datetime_as_string(axis.dates, unit).tolist() for axis in (predictor, response)
        )
        is_distinct = len(set(predictor_keys)) == len(predictor) and len(set(response_keys)) == len(response)
        if is_distinct and len({*predictor_keys} & {*response_keys}) >= len({*predictor.labels} & {*response.labels}):
            return predictor_keys, response_keys
    return predictor.labels, response.labels
