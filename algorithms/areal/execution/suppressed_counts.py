"""Counts that a statistical office has suppressed, such as "<10", as ranges."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from qgis.core import Qgis, QgsFeatureRequest

from ....core.arrays import FloatArray
from ...framework.arguments import Arguments
from ...framework.field_names import get_field_index
from ...inputs.attribute_values import format_value
from ...inputs.feature_iteration import iterate_feature_batches

BOUND_PATTERN = re.compile(r"(?:(?P<inclusive><=|\u2264)|<)\s*(?P<bound>[1-9]\d*)")


def find_suppression_markers(arguments: Arguments, field: str) -> dict[str, int]:
    """Return the texts of `field` in INPUT that mark a suppressed count, in lower case, with its maximum.

    If SUPPRESSED_BELOW of `arguments` is set, any text without a digit is such a marker.
    """
    source = arguments.get_source("INPUT")
    index = get_field_index(source, field, arguments.format_label("INPUT"))
    if source.fields().at(index).isNumeric():
        return {}
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    texts = {
        format_value(row[index]).strip().lower() for batch in iterate_feature_batches(source, request) for row in batch
    }
    default_bound = arguments.get_optional_integer("SUPPRESSED_BELOW")
    markers = {}
    for text in texts:
        if match := BOUND_PATTERN.fullmatch(text):
            markers[text] = int(match["bound"]) - (0 if match["inclusive"] else 1)
        elif default_bound and not re.search(r"\d", text):
            markers[text] = default_bound - 1
    return markers


def compute_count_bounds(
    cases: FloatArray, texts: NDArray[np.object_] | None, markers: Mapping[str, int], default_bound: int | None
) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper bounds (n,) of the counts, which are NaN where nothing is known.

    Args:
        cases: The published counts (n,), with NaN for the others.
        texts: The field's texts (n,), or None if there are no `markers`.
        markers: The maximum count that each suppression marker stands for.
        default_bound: SUPPRESSED_BELOW, which applies to all other missing counts, or None.
    """
    max_cases = cases.copy()
    missing_rows = np.flatnonzero(np.isnan(cases))
    max_cases[missing_rows] = default_bound - 1 if default_bound else np.nan
    if texts is not None:
        max_cases[missing_rows] = [markers.get((texts[row] or "").lower(), max_cases[row]) for row in missing_rows]
    min_suppressed = 1.0 if (cases == 0).any() else 0.0  # a table that publishes zeros does not suppress them
    return np.where(np.isnan(cases), np.minimum(min_suppressed, max_cases), cases), max_cases
