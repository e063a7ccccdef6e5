"""One pass over a layer, which turns the requested fields and the geometries into columns."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsField, QgsProcessingFeatureSource
from qgis.PyQt.QtCore import QMetaType

from ...core.arrays import FloatArray, IntArray
from ...core.progress import Progress
from ..framework.field_names import REPLACEMENT_CHARACTER, get_field_index
from .attribute_values import convert_to_floats, format_value
from .feature_iteration import iterate_feature_batches
from .geometries import is_simple_type, simplify_type


@dataclass(frozen=True, eq=False)
class Columns:
    """A layer's contents as stored, with a row per feature."""

    ids: IntArray
    numbers: dict[str, FloatArray]  # those numeric fields that are stored as numbers
    texts: dict[str, list[str]]  # the other numeric fields, and the label fields
    wkb: list[bytes | None]  # empty if no geometry was requested
    mojibake_examples: dict[str, str]  # for each field with U+FFFD, one such text


def read_columns(
    source: QgsProcessingFeatureSource,
    request: QgsFeatureRequest,
    label: str,
    *,
    numeric_fields: Sequence[str],
    label_fields: Sequence[str],
    inspect_all_text: bool,
    progress: Progress,
) -> Columns:
    """Read the features of `source` that match `request`.

    Args:
        source: The layer.
        request: Says whether to read geometries, and in which CRS.
        label: The layer as messages name it.
        numeric_fields: Fields to be used as numbers.
        label_fields: Fields to be used as text.
        inspect_all_text: Look for wrongly decoded text in the other text fields too.
        progress: Gets the fraction read.

    Raises:
        InputError: If a field does not exist.
    """
    fields = source.fields()
    indices = {name: get_field_index(source, name, label) for name in (*numeric_fields, *label_fields)}
    numbers = {name: array("d") for name in numeric_fields if _is_stored_as_number(fields.at(indices[name]))}
    texts: dict[str, list[str]] = {name: [] for name in indices if name not in numbers or name in label_fields}
    inspected_indices = {name: indices[name] for name in label_fields}
    if inspect_all_text:
        for index, candidate in enumerate(fields):
            if candidate.type() == QMetaType.Type.QString and index not in indices.values():
                inspected_indices[candidate.name()] = index
    _restrict_attributes(request, fields.names(), [*indices.values(), *inspected_indices.values()])

    ids = array("q")
    wkb: list[bytes | None] = []
    mojibake_examples: dict[str, str] = {}
    has_geometry = not request.flags() & Qgis.FeatureRequestFlag.NoGeometry
    for batch in iterate_feature_batches(source, request, progress):
        ids.extend(map(QgsFeature.id, batch))
        for name, index in indices.items():
            cells = [feature[index] for feature in batch]
            if name in numbers:
                numbers[name] += convert_to_floats(cells)
            if name in texts:
                texts[name] += [cell if isinstance(cell, str) else format_value(cell) for cell in cells]
        for name, index in inspected_indices.items():
            if name not in mojibake_examples and (example := _find_mojibake(batch, index)):
                mojibake_examples[name] = example
        if has_geometry:
            wkb += _export_wkb(batch, source.wkbType())
    return Columns(
        ids=np.array(ids),
        numbers={name: np.array(column) for name, column in numbers.items()},
        texts=texts,
        wkb=wkb,
        mojibake_examples=mojibake_examples,
    )


def _is_stored_as_number(candidate: QgsField) -> bool:
    return bool(candidate.isNumeric() or candidate.type() == QMetaType.Type.Bool)


def _restrict_attributes(request: QgsFeatureRequest, names: Sequence[str], indices: Sequence[int]) -> None:
    """Make `request` fetch only the fields at `indices`, where that is safe."""
    # GDAL skips columns by name, ignoring case, so skipping a duplicate (which QGIS calls a_1) blanks the original.
    stems = [name.casefold().removesuffix("_1") for name in names]
    if all(stems.count(stems[index]) == 1 for index in indices):
        request.setSubsetOfAttributes(sorted(set(indices)))


def _find_mojibake(batch: Sequence[QgsFeature], index: int) -> str | None:
    cells = (feature[index] for feature in batch)
    return next((cell for cell in cells if isinstance(cell, str) and REPLACEMENT_CHARACTER in cell), None)


def _export_wkb(batch: Sequence[QgsFeature], wkb_type: Qgis.WkbType) -> list[bytes | None]:
    geometries = [feature.geometry() for feature in batch]
    if not is_simple_type(wkb_type):
        geometries = [simplify_type(geometry) for geometry in geometries]
    return [geometry.asWkb().data() or None for geometry in geometries]
