"""Matches a weights file to the input's features."""

from __future__ import annotations

import numpy as np

from ....core.areal.graph import Graph
from ....core.areal.weights_parsers import WeightsFile
from ....core.arrays import FloatArray, IntArray, sort_unique
from ....core.errors import InputError
from ....core.formatting import format_count, format_list
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.feature_table import FeatureTable
from .area_ids import FINGERPRINT_PATTERN, AreaIds, find_duplicates

MIN_DISTANCE_CORRELATION = 0.9  # values that correlate more with the links' lengths are distances
ROW_SUM_TOLERANCE = 1e-3  # files store row-standardised weights with few digits


def resolve_file_id_field(arguments: Arguments, file: WeightsFile, file_name: str) -> str:
    """Return the field of INPUT in `arguments` that holds the IDs of `file`, or "" for feature ids.

    Raises:
        InputError: If the header of `file_name` names neither.
    """
    input_fields = arguments.get_source("INPUT").fields()
    for id_field in file.id_fields:
        if input_fields.lookupField(id_field) >= 0:
            return id_field
    if FINGERPRINT_PATTERN.fullmatch(file.id_field):
        return ""
    if file.id_field:
        cause = f'was made with the ID field "{file.id_field}", which the input lacks'
    else:
        cause = "does not say which field holds its IDs"
    raise InputError(f"{file_name} {cause}. Set the ID field (ID_FIELD): a weights file is never matched by row.")


def match_weights_file(
    reporter: Reporter, file: WeightsFile, file_name: str, features: FeatureTable, ids: AreaIds, required_rows: IntArray
) -> Graph:
    """Return the graph that a weights file defines on `features`.

    Args:
        reporter: Receives progress and warnings.
        file: The file's content.
        file_name: Its name in messages.
        features: All features of the input.
        ids: Their IDs.
        required_rows: The rows that the file must cover.

    Raises:
        InputError: If the file's IDs are duplicated, unknown or incomplete.
    """
    ids.check_fingerprint(file.id_field, file_name)
    progress = reporter.start_stage("Matching the weights file to the features", 0.1)
    if duplicates := find_duplicates(file.area_ids):
        raise InputError(f"{file_name} lists {format_list(duplicates)} more than once. Give each area one entry.")
    listed_rows = ids.require_rows(file.area_ids, file_name, progress)
    origins = ids.require_rows(file.origin_ids, file_name, progress)
    targets = ids.require_rows(file.target_ids, file_name, progress)
    covered_rows = listed_rows if file.area_ids else np.r_[origins, targets]
    missing_rows = required_rows[np.bincount(covered_rows, minlength=len(features))[required_rows] == 0]
    if len(missing_rows) and (file.area_ids or file.area_count < len(required_rows)):  # GWT omits islands
        raise InputError(
            f"{file_name} has {file.area_count:,} areas, and lacks {ids.format_rows(missing_rows)}. "
            "Make the file again from this layer."
        )

    weights = file.weights
    if len(weights) and np.ptp(weights) > 0:
        if _test_distance_correlation(features, origins, targets, weights):
            reporter.log_info(
                f"The values in {file_name} are distances, as GeoDa writes them, so each link has the weight 1."
            )
            weights = np.ones(len(origins))
        elif np.allclose(weights * np.bincount(origins)[origins], 1, atol=ROW_SUM_TOLERANCE):
            weights = np.ones(len(origins))  # binary weights that were row-standardised
    graph = symmetrise_links(reporter, file_name, len(features), origins, targets, weights)
    directed_keys = (origins.astype(np.int64) * len(features) + targets)[(origins != targets) & (weights > 0)]
    if one_way_count := 2 * graph.link_count - len(sort_unique(directed_keys)):
        reporter.warn(
            f"{file_name} has {format_count(one_way_count, 'link')} in one direction only. "
            "Here every link counts both ways."
        )
    return graph


def symmetrise_links(
    reporter: Reporter, source_name: str, area_count: int, origins: IntArray, targets: IntArray, weights: FloatArray
) -> Graph:
    """Return the undirected graph of a user's links, with warnings for self-links and conflicting weights.

    Args:
        reporter: Receives the warnings.
        source_name: The name of the file or layer in messages.
        area_count: The number of areas.
        origins: The row at which each link starts (m,).
        targets: The row at which it ends (m,).
        weights: Its weight (m,).
    """
    is_self_link = origins == targets
    if is_self_link.any():
        reporter.warn(f"Ignored {format_count(is_self_link.sum(), 'link')} of {source_name} from an area to itself.")
    graph = Graph.from_links(area_count, origins, targets, weights)
    if graph.link_count and np.ptp(weights):
        mean_weights = np.ravel(graph.weights[origins, targets])
        if not np.allclose(mean_weights[~is_self_link], weights[~is_self_link], atol=0):
            reporter.warn(f"{source_name} gives some pairs several different weights. Each pair has their mean.")
    return graph


def _test_distance_correlation(
    features: FeatureTable, origins: IntArray, targets: IntArray, values: FloatArray
) -> bool:
    """Return whether `values` correlate with the links' lengths as distances would."""
    points = features.frame.space.embed(features.coords)
    lengths = np.linalg.norm(points[origins] - points[targets], axis=1)
    is_finite = np.isfinite(lengths)
    if np.ptp(lengths[is_finite]) == 0:
        return False
    return bool(np.corrcoef(lengths[is_finite], values[is_finite])[0, 1] > MIN_DISTANCE_CORRELATION)
