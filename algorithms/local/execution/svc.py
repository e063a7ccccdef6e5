"""Execution of the tool `svc`."""

from __future__ import annotations

from functools import partial
from typing import Any

from ....core.formatting import format_count, format_list
from ....core.local.svc import svc
from ....core.model.metrics import compute_rmse
from ....ui.reports.local.svc import build_svc_report
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.predictors import read_regression_data
from ...outputs.writer import OutputWriter
from .coefficient_outputs import sort_by_significance
from .family_options import exclude_zero_exposure, read_exposure_field, read_family
from .regression import get_fit_statistics, read_local_inputs, write_local_outputs


def execute_svc(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Fit the varying-coefficient model, and write its outputs."""
    family = read_family(arguments)
    auxiliary_fields = {"exposure": read_exposure_field(arguments)}
    data = read_regression_data(arguments, reporter, auxiliary_fields=auxiliary_fields, allow_panel=True)
    data = exclude_zero_exposure(reporter, data)
    inputs = read_local_inputs(arguments, reporter, writer, data, bands_per_term=3)
    fit = svc(
        data.features.coords,
        data.X,
        data.y,
        names=data.design.term_names,
        response=data.response_label,
        family=family,
        exposure=data.auxiliary.get("exposure"),
        weights=data.weights,
        global_terms=data.global_terms,
        seed=arguments.get_integer("SEED"),
        space=data.features.frame.space,
        progress=reporter.start_stage("Fitting a surface per term", 0.75),
    )
    reporter.warn(*fit.notes)
    if fit.is_gross.any():
        reporter.warn(
            f'"{data.response}" is grossly at odds with the fields and the neighbours in '
            f"{format_count(fit.is_gross.sum(), 'feature')} (feature id "
            f"{format_list(data.features.ids[fit.is_gross], quote=False)}). They were down-weighted, and the output "
            "field gross marks them. Check those values."
        )

    intercept, *slopes = fit.estimates.terms
    varying_slopes = {
        name for name, varies in zip(fit.variation.names, fit.variation.is_varying, strict=True) if varies
    }
    # The map of a slope that is not shown to vary is almost uniform, so those come last.
    styled_slopes = sorted(sort_by_significance(fit.estimates, slopes), key=lambda term: term not in varying_slopes)
    results = write_local_outputs(
        reporter,
        writer,
        inputs,
        fit,
        method="SVC" if family == "gaussian" else f"{family.title()} SVC",
        styled_terms=[*styled_slopes, intercept],
        extra_columns={"loo_error": fit.held_out_errors, "gross": fit.is_gross},
        build_predictor=lambda: fit.predictor,
        build_report=partial(build_svc_report, fit),
        held_out_errors=fit.held_out_errors[~fit.is_gross],
    )
    return {
        **results,
        **get_fit_statistics(fit.measures),
        "LOO_RMSE": float(compute_rmse(fit.held_out_errors)),
        "CONVERGED": int(fit.converged),
    }
