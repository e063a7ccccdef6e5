"""Refuses an output whose format would drop rows, fields, text or the CRS."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeature, QgsFeatureRequest, QgsProcessingFeatureSource
from qgis.PyQt.QtCore import QMetaType

from ...core.errors import InputError
from ..inputs.attribute_values import is_geometry_field, is_nested_field, serialise_value
from ..inputs.feature_iteration import iterate_feature_batches
from .formats import GEOPACKAGE, OutputFormat


def check_format_limits(source: QgsProcessingFeatureSource, output_format: OutputFormat) -> None:
    """Raise `InputError` if `output_format` cannot store a copy of `source` with one more field."""
    check_table_size(output_format, row_count=source.featureCount(), field_count=source.fields().count() + 1)
    check_crs(output_format, source.sourceCrs())
    if output_format.max_text_bytes is None:
        return
    text_types = (QMetaType.Type.QString, *output_format.unsupported_types)
    text_fields = {
        index: field.name()
        for index, field in enumerate(source.fields())
        if field.type() in text_types or is_nested_field(field) or is_geometry_field(field)
    }
    for batch in scan_attributes(source, list(text_fields)):
        for index, name in text_fields.items():
            check_text_length(output_format, name, [feature[index] for feature in batch])


def check_table_size(output_format: OutputFormat, *, row_count: int, field_count: int) -> None:
    """Raise `InputError` if `row_count` or `field_count` exceeds the limit of `output_format`."""
    remedy = "Use a layer with fewer fields" if field_count > GEOPACKAGE.max_field_count else "Save it as a GeoPackage"
    for size, limit, unit in (
        (field_count, output_format.max_field_count, "fields"),
        (row_count, output_format.max_row_count, "rows"),
    ):
        if size > limit:
            raise InputError(
                f"The output would have {size:,} {unit} or more, and a {output_format.name} takes {limit:,}. {remedy}."
            )


def check_crs(output_format: OutputFormat, crs: QgsCoordinateReferenceSystem) -> None:
    """Raise `InputError` if `output_format` cannot store `crs`."""
    is_custom = crs.isValid() and (not crs.authid() or crs.authid().startswith("USER:"))
    if is_custom and not output_format.supports_custom_crs:
        raise InputError(
            f"The layer's CRS has no code such as EPSG's, so a {output_format.name} would lose it. Save the output as "
            'a GeoPackage, or change the CRS with the QGIS tool "Reproject layer".'
        )


def check_text_length(output_format: OutputFormat, field_name: str, values: Sequence[Any]) -> None:
    """Raise `InputError` if `output_format` would silently truncate one of the `values` of `field_name`."""
    limit = output_format.max_text_bytes
    if limit is not None and any(len(serialise_value(value).encode()) > limit for value in values):
        raise InputError(
            f'"{field_name}" holds text of more than {limit:,} bytes, which a {output_format.name} would truncate. '
            "Save the output as a GeoPackage."
        )


def scan_attributes(source: QgsProcessingFeatureSource, field_indices: list[int]) -> Iterator[list[QgsFeature]]:
    """Yield batches of the features of `source` with only `field_indices`; nothing if there are none."""
    if not field_indices:
        return iter(())
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry).setSubsetOfAttributes(field_indices)
    return iterate_feature_batches(source, request)
