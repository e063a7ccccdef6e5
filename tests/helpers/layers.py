"""Create, save and read vector layers."""

import csv

import numpy as np
import shapely
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QMetaType

from geovariate.tests.helpers.reference_data import parse_column

FIELD_TYPES = {str: QMetaType.Type.QString, int: QMetaType.Type.LongLong, float: QMetaType.Type.Double}


def make_layer(columns, geometries=None, crs="EPSG:32631", path=None):
    """Return a memory layer or, with `path`, a file's path. Each of `geometries` is shapely's, WKT or None."""
    qgis_geometries = [] if geometries is None else [QgsGeometry.fromWkt(_to_wkt(item)) for item in geometries]
    type_names = (QgsWkbTypes.displayString(item.wkbType()) for item in qgis_geometries if not item.isNull())
    layer = QgsVectorLayer(next(type_names, "None"), "data", "memory")
    layer.setCrs(QgsCoordinateReferenceSystem(crs or ""))
    python_columns = {name: np.asarray(values, dtype=object).tolist() for name, values in columns.items()}
    for name, values in python_columns.items():
        first_value = next(value for value in values if value is not None)
        layer.dataProvider().addAttributes([QgsField(name, FIELD_TYPES[type(first_value)])])
    layer.updateFields()
    features = []
    for index, attributes in enumerate(zip(*python_columns.values(), strict=True)):
        feature = QgsFeature(layer.fields())
        feature.setAttributes(list(attributes))
        if qgis_geometries:
            feature.setGeometry(qgis_geometries[index])
        features.append(feature)
    assert layer.dataProvider().addFeatures(features)[0]
    return layer if path is None else save_layer(layer, path)


def _to_wkt(geometry):
    if isinstance(geometry, str):
        return geometry
    return shapely.to_wkt(geometry, rounding_precision=-1) or ""


def save_layer(layer, path):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(path.suffix)
    options.fileEncoding = "UTF-8"
    error = QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), QgsCoordinateTransformContext(), options)
    assert error[0] == QgsVectorFileWriter.WriterError.NoError, error
    return str(path)


def write_csv(path, columns):
    """Write `columns`, a mapping from names to values, as UTF-8, and return the path."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return str(path)


def open_layer(output):
    layer = output if isinstance(output, QgsVectorLayer) else QgsVectorLayer(str(output))
    assert layer.isValid(), output
    return layer


def read_columns(output, order_by=None):
    """Return a layer's columns by name, sorted by the field `order_by`: floats with NaN for NULL, or objects."""
    layer = open_layer(output)
    rows = [[_replace_null(value) for value in feature.attributes()] for feature in layer.getFeatures()]
    columns = {name: parse_column([row[index] for row in rows]) for index, name in enumerate(layer.fields().names())}
    order = np.argsort(columns[order_by]) if order_by else slice(None)
    return {name: column[order] for name, column in columns.items()}


def _replace_null(value):
    return None if hasattr(value, "isNull") and value.isNull() else value
