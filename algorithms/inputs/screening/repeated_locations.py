"""Rows that share a geometry, such as areas by years or stations by dates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from qgis.core import Qgis, QgsExpression, QgsFeatureRequest, QgsProcessingFeatureSource

from ....core.arrays import FloatArray, IntArray
from ....core.spatial.coincident_points import group_coincident_points
from ..attribute_values import format_value
from ..feature_iteration import iterate_feature_batches
from ..geometries import GeometryArray

MIN_PANEL_FRACTION = 0.5  # of the locations, that have several rows
MAX_INSPECTED_LOCATIONS = 50
MAX_INSPECTED_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class RepeatedLocations:
    """The grouping of n rows by geometry, where some group has several."""

    location_indices: IntArray  # (n,) numbered in order of first appearance
    first_rows: IntArray  # (g,) of each location

    @property
    def row_counts(self) -> IntArray:
        return np.bincount(self.location_indices)

    @property
    def is_panel(self) -> bool:
        """Whether repetition is the layout of the table, rather than a few coincident features."""
        is_repeated = self.row_counts > 1
        return bool(is_repeated.sum() > 1 and is_repeated.mean() >= MIN_PANEL_FRACTION)

    def compute_means(self, values: FloatArray) -> FloatArray:
        """Return each location's mean (g,) of `values` (n,)."""
        return np.bincount(self.location_indices, values) / self.row_counts


def find_repeated_locations(coords: FloatArray, geometries: GeometryArray) -> RepeatedLocations | None:
    """Group rows by their centroids `coords` (n, 2) and the areas of their `geometries`; None if all differ."""
    # Sorting one checksum is many times as fast as sorting rows, and settles the usual case.
    if (np.diff(np.sort(coords[:, 0] + np.pi * coords[:, 1])) != 0).all():
        return None
    first_rows, location_indices = group_coincident_points(np.column_stack([coords, shapely.area(geometries)]))
    return RepeatedLocations(location_indices, first_rows) if len(first_rows) < len(coords) else None


def describe_repeats(repeats: RepeatedLocations, source: QgsProcessingFeatureSource, ids: IntArray, label: str) -> str:
    """Return the refusal for `repeats` among the features `ids` of `source`, with the filter that would end them."""
    finding = (
        f"{label} repeats its geometries: {len(ids):,} rows lie at {len(repeats.first_rows):,} locations, up to "
        f"{repeats.row_counts.max():,} at one. This tool would mistake the repeats for spatial structure."
    )
    expression = _suggest_filter(repeats, source, ids)
    if expression is None:
        return (
            f'{finding} Keep one row per location: filter the layer to one time, or use the QGIS tool "Delete '
            'duplicate geometries" or "Aggregate".'
        )
    return (
        f"{finding} Keep one row per location with a filter such as {expression} (Layer > Filter; in a script, append "
        '|subset= and the filter to the path), or average the rows with the QGIS tool "Aggregate".'
    )


def _suggest_filter(repeats: RepeatedLocations, source: QgsProcessingFeatureSource, ids: IntArray) -> str | None:
    """Return a filter on the field that tells each location's rows apart with the fewest values, if there is one."""
    locations = np.flatnonzero(repeats.row_counts > 1)[:MAX_INSPECTED_LOCATIONS]
    rows = np.flatnonzero(np.isin(repeats.location_indices, locations))
    location_order = np.argsort(repeats.location_indices[rows], kind="stable")
    rows = rows[location_order[:MAX_INSPECTED_ROWS]]
    location_by_id = dict(zip(ids[rows].tolist(), repeats.location_indices[rows].tolist(), strict=True))
    request = QgsFeatureRequest().setFilterFids(list(location_by_id)).setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    features = [feature for batch in iterate_feature_batches(source, request) for feature in batch]
    candidates = []
    for index, field in enumerate(source.fields()):
        pairs = {(location_by_id[feature.id()], format_value(feature[index])) for feature in features}
        texts = {text for _, text in pairs}
        if len(pairs) == len(features) and len(texts) <= len(features) / 2:
            candidates.append((len(texts), index, field.name(), max(texts)))
    if not candidates:
        return None
    _, index, name, text = min(candidates)
    # OGR SQL rejects the comparison of a text field, as in a CSV, with a number.
    literal = text if source.fields().at(index).isNumeric() else QgsExpression.quotedString(text)
    return f"{QgsExpression.quotedColumnRef(name)} = {literal}"
