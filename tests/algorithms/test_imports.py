"""Import rules: layer order, no cycles, and a provider that loads with QGIS alone."""

import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import pytest

from geovariate.processing_provider.provider import TOOLS
from geovariate.tests.helpers.source_tree import SYNTAX_TREES, get_module_name, list_imports

LAYERS = ["__init__", "plugin", "processing_provider", "algorithms", "ui", "core"]
SHARED_PACKAGES = {"framework", "inputs", "outputs"}
FORBIDDEN_LIBRARIES = {"PyQt5", "PyQt6", "multiprocessing", "joblib", "pandas", "numba", "processing"}
MODULE_PATHS = {get_module_name(path): path for path in SYNTAX_TREES}


def resolve_module(name):
    """Return the shipped module that is or defines `name`; None for a library's name."""
    return next((module for module in (name, name.rpartition(".")[0]) if module in MODULE_PATHS), None)


def get_layer_index(path):
    return LAYERS.index(path.parts[0].removesuffix(".py"))


def list_imported_paths(path):
    return [MODULE_PATHS[module] for item in list_imports(path) if (module := resolve_module(item.name))]


def is_in_family(path):
    return path.parts[0] == "algorithms" and len(path.parts) > 2 and path.parts[1] not in SHARED_PACKAGES


def is_definition(path):
    return is_in_family(path) and "execution" not in path.parts


def test_internal_imports_are_relative():
    for path in SYNTAX_TREES:
        assert all(item.is_relative for item in list_imports(path) if item.name.startswith("geovariate")), path


def test_imports_follow_the_layer_order():
    for path in SYNTAX_TREES:
        for imported_path in list_imported_paths(path):
            assert get_layer_index(imported_path) >= get_layer_index(path), (path, imported_path)


def test_modules_form_no_import_cycle():
    graph = {str(path): [str(imported) for imported in list_imported_paths(path)] for path in SYNTAX_TREES}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail("Import cycle: " + " <- ".join(error.args[1]))


def test_core_and_reports_do_not_import_qgis():
    for path in SYNTAX_TREES:
        if path.parts[0] in ("core", "ui") and path.name != "renderers.py" and "desktop" not in path.parts:
            assert not [item.name for item in list_imports(path) if item.name.startswith(("qgis", "osgeo"))], path


def test_forbidden_libraries_are_not_imported():
    for path in SYNTAX_TREES:
        for item in list_imports(path):
            assert item.name.partition(".")[0] not in FORBIDDEN_LIBRARIES, (path, item.name)
            assert "pyplot" not in item.name, (path, item.name)


def test_tool_definitions_import_only_qgis_and_the_framework():
    """A definition may also share parameters with other definitions, and import its execution in a function."""
    for path in filter(is_definition, SYNTAX_TREES):
        for item in list_imports(path):
            module = resolve_module(item.name)
            if module is None:
                assert item.name.partition(".")[0] in {"qgis", *sys.stdlib_module_names}, (path, item.name)
            elif "execution" in MODULE_PATHS[module].parts:
                assert item.is_in_function, (path, item.name)
            else:
                is_framework = module.startswith("geovariate.algorithms.framework")
                assert is_framework or is_definition(MODULE_PATHS[module]), (path, item.name)


def test_shared_packages_import_no_family():
    for path in SYNTAX_TREES:
        if path.parts[0] == "algorithms" and path.parts[1] in SHARED_PACKAGES:
            assert not list(filter(is_in_family, list_imported_paths(path))), path


def test_loading_the_plugin_needs_no_third_party_library():
    script = """
import sys
from qgis.core import QgsApplication
application = QgsApplication([], False)
application.initQgis()
sys.modules.update(dict.fromkeys(["numpy", "scipy", "shapely", "matplotlib", "sklearn", "pyproj", "osgeo"]))
import geovariate
plugin = geovariate.classFactory(None)
plugin.initProcessing()
print(len(application.processingRegistry().providerById("geovariate").algorithms()), flush=True)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert int(process.stdout or 0) >= len(TOOLS), process.stderr
