"""Execution of the tool `pca`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core.components.outliers import find_outliers
from ....core.components.pca import PcaResult, pca, pca_of_matrix
from ....core.components.varimax import rotate_by_varimax
from ....core.errors import InputError
from ....ui.reports.components.pca import build_component_styles, build_pca_report
from ....ui.styles import Sequential, Style
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.prediction_layer import read_prediction_layer
from ...inputs.vector_reader import read_features
from ...outputs.writer import OutputWriter
from .pca_options import check_zeros_at_targets, get_pca_outputs, read_pca_options, write_loadings

MAX_STYLED_COMPONENTS = 10


def execute_pca(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Find the principal components of FIELDS, and write scores, loadings and the report."""
    fields = arguments.get_fields("FIELDS")
    writer.set_title(f"PCA of {len(fields)} fields")
    analyse_input = _analyse_matrix if arguments.get_choice("INPUT_FORM") == "matrix" else _analyse_rows
    result = analyse_input(arguments, reporter, writer, fields)
    write_loadings(writer, result)
    return get_pca_outputs(result)


def _analyse_rows(arguments: Arguments, reporter: Reporter, writer: OutputWriter, fields: list[str]) -> PcaResult:
    """Fit the components of observations, and write their scores and the report."""
    label_fields = arguments.get_fields("LABEL_FIELD")
    features = read_features(arguments, reporter, "INPUT", fields, geometry_types=(), label_fields=label_fields)
    targets = read_prediction_layer(arguments, reporter, features, fields, geometry_types=())
    X = features.get_matrix(fields)
    progress = reporter.start_stage("Finding components", 0.1)
    result = _apply_rotation(arguments, pca(X, names=fields, progress=progress, **read_pca_options(arguments)))
    reporter.warn(*result.notes)
    check_zeros_at_targets(arguments, reporter, result, targets)

    styles: list[Style] = [*build_component_styles(result, MAX_STYLED_COMPONENTS)]
    if targets is not None:
        scores = result.scores(targets.get_matrix(fields))
        writer.write_layer("PREDICTIONS", targets, dict(zip(result.component_names, scores.T, strict=True)), styles)
    columns = dict(zip(result.component_names, result.scores(X).T, strict=True))
    outliers = find_outliers(result, X) if arguments.get_boolean("OUTLIERS") else None
    if outliers:
        columns |= {"outlier_d": outliers.distances, "outlier_p": outliers.p_values}
        styles = [*styles, Sequential("outlier_d", "Distance in the discarded components")]
    writer.write_layer("OUTPUT", features, columns, styles)
    labels = features.labels[label_fields[0]] if label_fields else None
    writer.write_report(lambda: build_pca_report(result, X, labels=labels, outliers=outliers, row_ids=features.ids))
    return result


def _analyse_matrix(arguments: Arguments, reporter: Reporter, writer: OutputWriter, fields: list[str]) -> PcaResult:
    """Fit the components of a ready matrix, and write its rows with their loadings, and the report."""
    options = read_pca_options(arguments)
    del options["zeros"]
    if options["matrix"] == "logratio" or arguments.is_set("PREDICT_AT") or arguments.get_boolean("OUTLIERS"):
        raise InputError(
            "Log-ratios, PREDICT_AT and OUTLIERS need observations, but INPUT_FORM is matrix. Clear them, or give the "
            "observations."
        )
    features = read_features(
        arguments, reporter, "INPUT", nullable_fields=fields, geometry_types=(), screen_values=False
    )
    if len(features) != len(fields):
        raise InputError(
            f"A matrix needs a row for each of its {len(fields):,} fields, but the input has {len(features):,}. "
            "Choose all its columns in FIELDS, or set INPUT_FORM to observations."
        )
    names = sorted(fields, key=features.source.fields().indexOf)
    entries = features.get_matrix(names)
    entries = np.where(np.isnan(entries), entries.T, entries)
    if np.isnan(entries).any():
        raise InputError("The matrix lacks entries. Fill in at least one triangle, with the diagonal.")
    progress = reporter.start_stage("Finding components", 0.1)
    n = arguments.get_optional_integer("OBSERVATIONS")
    result = _apply_rotation(arguments, pca_of_matrix(entries, names=names, n=n, progress=progress, **options))
    reporter.warn(*result.notes)
    writer.write_layer("OUTPUT", features, dict(zip(result.component_names, result.loadings.T, strict=True)))
    writer.write_report(lambda: build_pca_report(result, None))
    return result


def _apply_rotation(arguments: Arguments, result: PcaResult) -> PcaResult:
    return rotate_by_varimax(result) if arguments.get_choice("ROTATION") == "varimax" else result
