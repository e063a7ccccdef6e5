"""Execution of the tool `pcrforecast`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core.arrays import BoolArray, IntArray
from ....core.components.climatology import CalendarTerms
from ....core.components.pcr import PredictorField, pcr
from ....core.components.time_labels import parse_time_groups
from ....core.errors import InputError
from ....core.formatting import format_list
from ....ui.reports.components.pcr import PcrReportContext, build_pcr_report
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.vector_reader import POLYGONS, read_features
from ...outputs.writer import OutputWriter
from .forecast_inputs import read_forecast_inputs
from .forecast_outputs import check_site_output, write_site_results, write_validation_table
from .pattern_options import get_pattern_outputs, read_pattern_options
from .space_time_data import SpaceTimeData
from .space_time_rasters import find_points_in_polygons


def execute_pcr_forecast(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Fit and validate the regression, forecast the times that only the predictor has, and write the results."""
    inputs = read_forecast_inputs(arguments, reporter)
    time_axis = inputs.response.time_axis
    years = time_axis.dates.astype("datetime64[Y]").astype(str).tolist() if time_axis.has_dates else []
    groups = parse_time_groups(arguments.get_string("GROUPS"), time_axis.labels, years)
    check_site_output(arguments, reporter, writer, inputs)
    options = _read_pcr_options(arguments, reporter, inputs.predictors[0])
    regions = _read_regions(arguments, reporter, inputs.response)
    further_predictors = []
    for data in inputs.predictors[1:]:
        field_options = read_pattern_options(arguments, reporter, data)
        coords, weights, space = (field_options[key] for key in ("coords", "weights", "space"))
        further_predictors.append(PredictorField(coords, data.values, weights, space))

    progress = reporter.start_stage("Fitting and validating", 0.8)
    result = pcr(
        X=inputs.predictors[0].values,
        Y=inputs.response.values,
        further_predictors=further_predictors,
        progress=progress,
        **options,
    )
    reporter.warn(*result.notes)
    new_indices = _find_covered_times(reporter, inputs.new_predictors[0], result.calendar)
    new_predictor, *new_further = (data.select_times(new_indices) for data in inputs.new_predictors)
    context = PcrReportContext(
        result=result,
        times=inputs.response.times,
        groups=groups,
        forecast_times=new_predictor.times,
        forecast=result.forecast(
            new_predictor.values, new_predictor.time_axis, further=[data.values for data in new_further]
        ),
        regions=regions,
        predictor_geometries=[data.map_geometry for data in inputs.predictors],
        response_geometry=inputs.response.map_geometry,
    )

    writer.set_title("Forecast by principal component regression")
    write_site_results(writer, inputs.response, context)
    write_validation_table(writer, context)
    writer.write_report(lambda: build_pcr_report(context))
    rmse, plain_rmse, climatology_rmse = result.rmse()
    return {
        "RMSE": rmse,
        "RMSE_PLAIN": plain_rmse,
        "RMSE_CLIMATOLOGY": climatology_rmse,
        "N_FORECASTS": len(context.forecast_times),
        **get_pattern_outputs(result.components),
    }


def _read_pcr_options(arguments: Arguments, reporter: Reporter, predictor: SpaceTimeData) -> dict[str, Any]:
    """Return the keywords of `pcr`. METHOD decides which empty penalties are 0 instead of cross-validated."""
    options = read_pattern_options(arguments, reporter, predictor)
    method = arguments.get_choice("METHOD")
    if method == "plain":
        if options["smoothness"] or options["sparseness"]:
            raise InputError(
                f"{arguments.format_label('METHOD')} is plain, which has no penalties. Leave SMOOTHNESS and SPARSENESS "
                "empty, or choose another method."
            )
        options["smoothness"] = 0.0
    if method != "sparse" and options["sparseness"] is None:
        options["sparseness"] = 0.0
    return options | {"level": arguments.get_number("LEVEL"), "buffer": arguments.get_optional_integer("BUFFER")}


def _find_covered_times(reporter: Reporter, predictor: SpaceTimeData, calendar: CalendarTerms) -> IntArray:
    """Return the indices of the times to forecast, without those in a calendar month that the response lacks."""
    is_covered = calendar.find_covered_times(predictor.time_axis)
    if not is_covered.all():
        times = format_list(np.array(predictor.times)[~is_covered])
        reporter.warn(f"There is no forecast for {times}, since the response was never observed in those months.")
    return np.flatnonzero(is_covered)


def _read_regions(arguments: Arguments, reporter: Reporter, response: SpaceTimeData) -> dict[str, BoolArray]:
    """Return the response's sites in each of REGIONS. Polygons with one name form one region."""
    if not arguments.is_set("REGIONS"):
        return {}
    name_fields = arguments.get_fields("REGION_FIELD")
    polygons = read_features(
        arguments, reporter, "REGIONS", geometry_types=POLYGONS, label_fields=name_fields, target_frame=response.frame
    )
    names = np.full(len(polygons), "Region")
    if name_fields:
        names = np.array([label or "Unnamed" for label in polygons.labels[name_fields[0]]])
    regions = {
        name: find_points_in_polygons(response.coords, polygons.geometries[names == name], response.frame)
        for name in np.unique(names).tolist()
    }
    empty_names = [name for name, mask in regions.items() if not mask.any()]
    if len(empty_names) == len(regions):
        raise InputError(f"No site of the response lies in {arguments.format_label('REGIONS')}. Choose other polygons.")
    if empty_names:
        reporter.warn(
            f"There are no scores for the regions without a site of the response: {format_list(empty_names)}."
        )
    return {name: mask for name, mask in regions.items() if mask.any()}
