"""A layer with every field type and with values that formats lose, and an assertion that a copy preserves them."""

import re

import pytest
from qgis.core import NULL, QgsFeature, QgsGeometry, QgsVectorLayer
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime

FIELD_TYPES = {"a": "double", "b": "double", "Tiny Val": "double", "big": "long", "id": "integer", "text": "string"}
FIELD_TYPES |= {"day": "date", "time": "time", "moment": "datetime", "bytes": "binary"}
TEXTS = ["007", 'é한 "q",\n=x', "=1+1", "it's", None]
EXTREME_VALUES = [None, 1.2345678901234e-20, -1e12, 0.5, 0.0]
NULL_GEOMETRY_ROW = 2


def make_edge_case_layer(spatial=True):
    fields = "&".join(f"field={name}:{type_name}" for name, type_name in FIELD_TYPES.items())
    layer = QgsVectorLayer(f"{'Polygon' if spatial else 'None'}?crs=EPSG:32631&{fields}", "edge_cases", "memory")
    date = QDate(2020, 1, 2)
    time = QTime(3, 4, 5)
    for row, (text, extreme_value) in enumerate(zip(TEXTS, EXTREME_VALUES, strict=True)):
        feature = QgsFeature(layer.fields())
        numbers = [row * 1.1, row * row / 3, extreme_value, 2**60 + row, 7]
        feature.setAttributes([*numbers, text, date, time, QDateTime(date, time), QByteArray(b"\0ab")])
        if spatial and row != NULL_GEOMETRY_ROW:
            x = 500_000.123456 - 1000 * row
            feature.setGeometry(QgsGeometry.fromWkt(f"Polygon(({x} 5e6, 501000 5e6, 501000 5001000, {x} 5e6))"))
        assert layer.dataProvider().addFeatures([feature])[0]
    return layer


def assert_values_preserved(copy, layer, geometry):
    """Assert that `copy` holds the values of `layer`, possibly as text, with numbers to 15 digits."""
    if geometry:
        assert copy.crs() == layer.crs()
    for actual, expected in zip(copy.getFeatures(), layer.getFeatures(), strict=True):
        if geometry:
            assert _compute_area(actual) == pytest.approx(_compute_area(expected), rel=1e-12)
        assert float(actual["PC1"]) != 0
        for name, type_name in FIELD_TYPES.items():
            if expected[name] == NULL:
                assert not actual[name], name
            elif type_name == "double":
                assert float(actual[name]) == pytest.approx(expected[name], rel=1e-14, abs=0), name
            elif type_name in ("date", "time", "datetime"):
                assert _extract_digits(actual[name]).rstrip("0") == _extract_digits(expected[name]), name
            elif type_name == "binary":
                assert actual[name] in (expected[name], "006162")
            else:
                assert str(actual[name]) == str(expected[name]), name


def _compute_area(feature):
    return None if feature.geometry().isEmpty() else feature.geometry().area()


def _extract_digits(timestamp):
    text = timestamp if isinstance(timestamp, str) else timestamp.toString(Qt.DateFormat.ISODate)
    return re.sub(r"\D", "", text)
