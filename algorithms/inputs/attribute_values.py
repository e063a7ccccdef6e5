"""A feature's attribute values as numbers or text, whatever their type in QGIS."""

from __future__ import annotations

import json
from array import array
from math import nan
from typing import Any

from qgis.core import QgsField, QgsGeometry
from qgis.PyQt.QtCore import QByteArray, QMetaType, Qt

_NESTED_TYPES = (QMetaType.Type.QVariantMap, QMetaType.Type.QVariantList, QMetaType.Type.QStringList)


def convert_to_floats(values: list[Any]) -> array[float]:
    """Return the `values` of a numeric field as floats, NaN for NULL."""
    try:
        return array("d", values)
    except TypeError:
        return array("d", [value if isinstance(value, float | int) else _convert_to_float(value) for value in values])


def format_value(value: Any) -> str:
    """Return `value` as text: empty for NULL and NaN, whole numbers without decimals, and dates as ISO 8601."""
    is_null = value is None or (hasattr(value, "isNull") and value.isNull())
    if is_null or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.toString(Qt.DateFormat.ISODate) if hasattr(value, "toString") else str(value)


def serialise_value(value: Any) -> str:
    """Return `value` for a format that lacks its type: lists and maps as JSON, bytes in hex, geometries as WKT."""
    if isinstance(value, dict | list | int | float):
        return json.dumps(value, ensure_ascii=False, default=lambda item: format_value(item) or None)
    if isinstance(value, QgsGeometry):
        return str(value.asWkt())
    return value.data().hex().upper() if isinstance(value, QByteArray) else format_value(value)


def is_nested_field(field: QgsField) -> bool:
    """Return whether `field` holds lists or maps."""
    return field.type() in _NESTED_TYPES or field.typeName().lower() in ("json", "jsonb")


def is_geometry_field(field: QgsField) -> bool:
    """Return whether `field` is one of a database table's further geometry columns."""
    return bool(field.type() == QMetaType.Type.User and field.typeName().lower() in ("geometry", "geography"))


def _convert_to_float(value: Any) -> float:
    """An unsaved edit can leave text in a numeric field, such as the placeholder for a new feature's id."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return nan
