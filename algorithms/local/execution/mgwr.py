"""Execution of the tool `mgwr`."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from ....core.errors import InputError
from ....core.formatting import format_count, format_list
from ....core.local.mgwr import mgwr
from ....core.local.multiscale.smoothers import GLOBAL_BANDWIDTH
from ....ui.reports.local.mgwr import build_mgwr_report
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.predictors import RegressionData
from ...outputs.writer import OutputWriter
from .coefficient_outputs import sort_by_significance
from .regression import (
    get_fit_statistics,
    read_kernel_regression_data,
    read_local_inputs,
    read_model_keywords,
    write_local_outputs,
)

BANDWIDTH_KEYWORDS = {"": None, "search": None, "global": GLOBAL_BANDWIDTH}
SEPARATOR_PATTERN = re.compile(r"\s*[,;]\s*|\s+")


def execute_mgwr(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Fit multiscale GWR, and write its outputs."""
    data = read_kernel_regression_data(arguments, reporter)
    bandwidths = _read_bandwidths(arguments, data)
    inputs = read_local_inputs(arguments, reporter, writer, data, bands_per_term=6)
    fit = mgwr(
        bandwidths=bandwidths,
        standardise=arguments.get_boolean("STANDARDISE"),
        max_sweeps=arguments.get_integer("MAX_SWEEPS"),
        seed=arguments.get_integer("SEED"),
        progress=reporter.start_stage("Fitting a bandwidth and a surface per term", 0.75),
        **read_model_keywords(arguments, data),
    )
    reporter.warn(*fit.notes)

    intercept, *slopes = fit.estimates.terms
    scales = dict(zip(fit.estimates.terms, fit.scales, strict=True))
    # The map of a global term is almost uniform, so those come last.
    styled_slopes = sorted(sort_by_significance(fit.estimates, slopes), key=lambda term: scales[term] == "global")
    results = write_local_outputs(
        reporter,
        writer,
        inputs,
        fit,
        method="MGWR",
        styled_terms=[*styled_slopes, intercept],
        extra_columns={},
        build_predictor=fit.build_predictor,
        build_report=partial(build_mgwr_report, fit),
    )
    return {
        **results,
        "BANDWIDTHS_USED": ",".join(map(_format_bandwidth, fit.bandwidths)),
        **get_fit_statistics(fit.measures),
        "CONVERGED": int(fit.converged),
    }


def _read_bandwidths(arguments: Arguments, data: RegressionData) -> list[float | None]:
    """Return a bandwidth per term, or None to select it, from BANDWIDTHS, BANDWIDTH and GLOBAL_FIELDS."""
    text = arguments.get_string("BANDWIDTHS").strip("[] \t\n")
    label = arguments.format_label("BANDWIDTHS")
    fields = data.design.term_names
    term_count = len(fields) + 1
    if text and arguments.is_set("BANDWIDTH"):
        raise InputError(f"Both {label} and {arguments.format_label('BANDWIDTH')} are given. Leave one of them empty.")
    if text:
        bandwidths = [_parse_bandwidth(token, label) for token in SEPARATOR_PATTERN.split(text)]
    else:
        bandwidths = [arguments.get_optional_number("BANDWIDTH")] * term_count
    if len(bandwidths) != term_count:
        raise InputError(
            f"{label} holds {format_count(len(bandwidths), 'bandwidth')}, and needs {term_count}: for the intercept, "
            f"then {format_list(fields)}. Separate them with commas, and write decimals with a point."
        )
    for name in data.global_terms:
        bandwidths[1 + fields.index(name)] = GLOBAL_BANDWIDTH
    return bandwidths


def _parse_bandwidth(token: str, label: str) -> float | None:
    if token.lower() in BANDWIDTH_KEYWORDS:
        return BANDWIDTH_KEYWORDS[token.lower()]
    try:
        return float(token)
    except ValueError:
        raise InputError(f'{label} holds "{token}". Give a number, search or global for each term.') from None


def _format_bandwidth(bandwidth: float) -> str:
    """Return the token that `_parse_bandwidth` reads back."""
    return "global" if bandwidth == GLOBAL_BANDWIDTH else f"{bandwidth:.12g}"
