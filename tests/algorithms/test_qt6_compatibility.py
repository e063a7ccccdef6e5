"""The source uses nothing that Qt6 removed, and defines the overrides of QGIS 4."""

import ast
from collections import namedtuple
from importlib import import_module

from geovariate.processing_provider.provider import GeoVariateProvider
from geovariate.tests.helpers.source_tree import SYNTAX_TREES, list_imports


def test_removed_names_are_not_used():
    for path, tree in SYNTAX_TREES.items():
        assert not [item.name for item in list_imports(path) if item.name.endswith(("QVariant", "QRegExp"))], path
        assert "exec_" not in [node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)], path


def test_raster_format_is_a_tuple_without_the_pair_class(monkeypatch):
    monkeypatch.delattr("qgis.core.QgsProcessingFormatExtensionPair", raising=False)
    assert GeoVariateProvider().supportedOutputRasterLayerFormatAndExtensions() == [("GTiff", "tif")]


def test_raster_format_uses_the_pair_class_of_qgis_4(monkeypatch):
    pair_class = namedtuple("Pair", ["format", "extension"])
    monkeypatch.setattr("qgis.core.QgsProcessingFormatExtensionPair", pair_class, raising=False)
    (pair,) = GeoVariateProvider().supportedOutputRasterLayerFormatAndExtensions()
    assert (pair.format, pair.extension) == ("GTiff", "tif")


def test_enums_are_scoped():
    """On Qt5, an unscoped enum member is an instance of an int subclass that is found directly on a class."""
    for path, tree in SYNTAX_TREES.items():
        names = [item.name.rpartition(".") for item in list_imports(path) if item.name.startswith("qgis.")]
        classes = {member: getattr(import_module(module), member) for module, _, member in names}
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in classes:
                value = getattr(classes[node.value.id], node.attr)
                is_unscoped = isinstance(value, int) and type(value) not in (int, bool)
                assert not is_unscoped, (path, node.lineno, node.attr)
