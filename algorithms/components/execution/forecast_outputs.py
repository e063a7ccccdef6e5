"""The site results and the validation table of `pcrforecast`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core.arrays import FloatArray
from ....core.errors import InputError
from ....core.spatial.grid import MAX_VALUE_COUNT
from ....core.validation import check_size_limit
from ....ui.reports.components.pcr import SKILL_STYLE, PcrReportContext
from ....ui.styles import Diverging, Sequential, Style
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...outputs.formats import MAX_FIELD_COUNT
from ...outputs.writer import OutputWriter
from .forecast_inputs import ForecastInputs
from .pattern_options import read_max_pattern_count
from .space_time_data import SpaceTimeData

RMSE_COLUMNS = ("rmse", "rmse_plain", "rmse_clim")
FORECAST_PREFIXES = ("f", "lo", "hi")
FIXED_COLUMN_COUNT = len(("skill", *RMSE_COLUMNS, "b_Intercept"))
MAX_STYLED_FORECASTS = 4
MAX_STYLED_COEFFICIENTS = 4


def check_site_output(arguments: Arguments, reporter: Reporter, writer: OutputWriter, inputs: ForecastInputs) -> None:
    """Check before the fit that the results of `inputs` can be written in the response's form.

    Raises:
        InputError: If only the output of the other form is requested, or the results exceed a size limit.
    """
    response = inputs.response
    kind = "raster" if response.cells else "layer"
    output_name = "RASTER" if response.cells else "OUTPUT"
    unused_name = "OUTPUT" if response.cells else "RASTER"
    if writer.is_requested(unused_name):
        if not writer.is_requested(output_name):
            raise InputError(
                f"The response is a {kind}, so its results go to {arguments.format_label(output_name)}. "
                "Set that output."
            )
        reporter.log_info(f"The response is a {kind}, so {arguments.format_label(unused_name)} is not written.")
    if not writer.is_requested(output_name):
        return
    forecast_column_count = len(FORECAST_PREFIXES) * len(inputs.new_predictors[0].times)
    column_count = (
        forecast_column_count + FIXED_COLUMN_COUNT + len(inputs.predictors) * read_max_pattern_count(arguments)
    )
    remedy = "Give the predictor fewer times that the response lacks."
    if response.cells:
        grid = response.cells.grid
        check_size_limit(column_count * grid.rows * grid.columns, MAX_VALUE_COUNT, "raster value", remedy)
    elif response.features:
        input_field_count = response.features.table.source.fields().count()
        check_size_limit(column_count + input_field_count, MAX_FIELD_COUNT, "field", remedy)


def write_site_results(writer: OutputWriter, response: SpaceTimeData, context: PcrReportContext) -> None:
    """Write the forecasts, errors and coefficients in `context` to `writer`, at the sites of `response`."""
    result = context.result
    forecast = context.forecast
    columns: dict[str, FloatArray] = {}
    for time, *values in zip(context.forecast_times, forecast.values, forecast.lower, forecast.upper, strict=True):
        columns |= zip((f"{prefix}_{time}" for prefix in FORECAST_PREFIXES), values, strict=True)
    columns["skill"] = result.skill_by_site
    columns |= zip(RMSE_COLUMNS, result.rmse_by_site, strict=True)
    terms = ("Intercept", *result.pattern_names)
    columns |= zip((f"b_{term}" for term in terms), result.coefficients, strict=True)
    response.write_results(writer, columns, _build_styles(context))


def write_validation_table(writer: OutputWriter, context: PcrReportContext) -> None:
    """Write VALIDATION to `writer`: the RMSE in `context` at each time, in each group, overall and by region."""
    time_count = len(context.times)
    subsets = context.list_subsets()
    rmse = np.vstack([context.result.rmse_by_time.T, *(subset.errors.rmse(subset.times) for subset in subsets)])
    columns: dict[str, Any] = {
        "scope": ["time"] * time_count + [subset.scope for subset in subsets],
        "time": [*context.times, *(subset.name for subset in subsets)],
    }
    standard_errors = np.full(rmse.shape, np.nan)
    standard_errors[time_count:] = [subset.errors.compute_standard_errors(subset.times) for subset in subsets]
    columns |= zip(RMSE_COLUMNS, rmse.T, strict=True)
    columns |= zip((f"{name}_se" for name in RMSE_COLUMNS), standard_errors.T, strict=True)
    writer.write_table("VALIDATION", columns)


def _build_styles(context: PcrReportContext) -> list[Style]:
    """Return the styles. The first, which the map shows, is the latest forecast only if that has skill."""
    time_indices = range(len(context.forecast_times))[::-1][:MAX_STYLED_FORECASTS]
    forecast_styles = [context.build_forecast_style(index) for index in time_indices]
    styles: list[Style] = (
        [*forecast_styles, SKILL_STYLE] if context.result.has_skill else [SKILL_STYLE, *forecast_styles]
    )
    styles.append(Sequential("rmse", "Held-out RMSE"))
    for k, name in enumerate(context.result.components.names[:MAX_STYLED_COEFFICIENTS], start=1):
        styles.append(Diverging(f"b_{name}", f"Coefficient of pattern {k}"))
    return styles
