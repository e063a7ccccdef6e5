"""Execution of the tool `multispati`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core.components.multispati import compute_spatial_lags, multispati
from ....core.formatting import format_count
from ....ui.reports.components.multispati import build_multispati_report, build_multispati_styles, compute_composite
from ...areal.execution.areal_data import ArealData, NeighbourSource, build_areal_data
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.prediction_layer import read_prediction_layer
from ...inputs.vector_reader import read_features
from ...outputs.writer import OutputWriter
from .pca_options import check_zeros_at_targets, get_pca_outputs, read_pca_options, write_loadings


def execute_multispati(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Find the spatial components of FIELDS, and write scores, lags, loadings and the report."""
    fields = arguments.get_fields("FIELDS")
    options = read_pca_options(arguments)
    data = _read_areas(arguments, reporter, fields, options)
    targets = read_prediction_layer(arguments, reporter, data.rows.features, fields, geometry_types=())
    X = data.rows.compute_means(data.rows.features.get_matrix(fields))
    result = multispati(
        X,
        data.graph,
        names=fields,
        local_components=arguments.get_optional_integer("LOCAL_COMPONENTS"),
        permutations=arguments.get_integer("PERMUTATIONS"),
        progress=reporter.start_stage("Finding and testing components", 0.3),
        **options,
    )
    reporter.warn(*result.plain.notes)
    check_zeros_at_targets(arguments, reporter, result.plain, targets)

    scores = result.scores(X)
    lags = compute_spatial_lags(data.graph, scores)
    lags[data.graph.is_island] = np.nan
    columns: dict[str, Any] = dict(zip(result.names, scores.T, strict=True))
    columns |= zip((f"lag_{name}" for name in result.names), lags.T, strict=True)
    columns["colour"] = compute_composite(result, scores)
    styles = build_multispati_styles(result)
    writer.set_title(f"Spatial PCA of {len(fields)} fields")
    writer.write_layer("OUTPUT", data.rows.features, data.rows.expand_columns(columns), styles)
    if targets is not None:
        target_columns = dict(zip(result.names, result.scores(targets.get_matrix(fields)).T, strict=True))
        target_styles = [style for style in styles if style.field in target_columns]
        writer.write_layer("PREDICTIONS", targets, target_columns, target_styles)
    write_loadings(writer, result.components, dict(zip(result.names, result.retained_indices, strict=True)))
    writer.write_report(
        lambda: build_multispati_report(result, columns, data.build_map_geometry(), data.neighbour_description)
    )
    return get_pca_outputs(result.components) | {
        "MORAN_I": result.moran[0],
        "P_VALUE": result.global_p_values[0],
        "P_LOCAL": result.local_p_values[0],
    }


def _read_areas(arguments: Arguments, reporter: Reporter, fields: list[str], options: dict[str, Any]) -> ArealData:
    """Read INPUT with its neighbours. Rows that the rule for zeros drops must not be among them."""
    source = NeighbourSource.from_arguments(arguments)
    features = read_features(arguments, reporter, "INPUT", fields, label_fields=source.label_fields, remote="keep")
    if options["matrix"] == "logratio" and options["zeros"] == "drop":
        is_dropped = (features.get_matrix(fields) <= 0).any(axis=1)
        if is_dropped.any():
            description = f"{format_count(is_dropped.sum(), 'feature')} with a non-positive value"
            reporter.warn_excluded(description, features.ids[is_dropped])
            features = features.filter_rows(~is_dropped)
    return build_areal_data(arguments, reporter, features, source)
