"""Execution of the tool `variogram`."""

from __future__ import annotations

from functools import partial
from typing import Any

from ....core.geostats.empirical import compute_directional_variograms
from ....core.geostats.variogram_file import StoredVariogram, write_variogram_file
from ....ui.reports.geostats.variogram import build_variogram_report
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...outputs.writer import OutputWriter
from .model_options import build_model_outputs, read_fit_options
from .survey_reader import read_survey


def execute_variogram(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Fit a variogram model to FIELD, and write the table of bins, the variogram file and the report."""
    options = read_fit_options(arguments)
    is_log = arguments.get_choice("TRANSFORM") == "log"
    data, survey = read_survey(arguments, reporter, anisotropy=options.anisotropy, is_log=is_log)
    unit = data.features.frame.unit
    fit = options.fit_variogram(survey, reporter.start_stage("Fitting the variogram", 0.5))
    reporter.warn(*fit.notes)

    writer.set_title(f"Variogram of {survey.name}")
    bins = fit.bins
    columns = {
        "lower": bins.lower_edges,
        "upper": bins.upper_edges,
        "np": bins.pair_counts,
        "dist": bins.distances,
        "gamma": bins.semivariances,
        "covariance": bins.covariances,
        "fitted": fit.model.compute_semivariance(bins.distances),
    }
    writer.write_table("OUTPUT", columns)
    is_nested = options.is_automatic and fit.model.partial_sill > 0
    nested = None
    if writer.is_requested("REPORT") or (is_nested and writer.is_requested("VARIOGRAM_FILE")):
        progress = reporter.start_stage("Fitting the nested model", 0.6)
        nested = options.fit_nested_model(survey, progress, selects_transform=False)
    stored = StoredVariogram(
        model=nested.model if nested and is_nested else fit.model,
        anisotropy=(nested.data if nested and is_nested else survey).geometry.anisotropy,
        is_log=is_log,
        field=survey.name,
        trend_terms=survey.term_names,
        unit=unit,
    )
    writer.write_file("VARIOGRAM_FILE", partial(write_variogram_file, stored))
    if nested and writer.is_requested("REPORT"):
        progress = reporter.start_stage("Comparing directions", 0.3)
        directional_bins = compute_directional_variograms(survey, options.binning, progress=progress)
        writer.write_report(lambda: build_variogram_report(survey, fit, nested, directional_bins, stored))
    log_likelihood = None if fit.method == "wls" else fit.best.log_likelihood
    return build_model_outputs(fit.model) | {"RMSE": fit.best.rmse, "LOG_LIKELIHOOD": log_likelihood}
