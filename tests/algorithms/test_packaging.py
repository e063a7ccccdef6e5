"""The plugin as users install it: from the ZIP, or by pip."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

import geovariate
from geovariate.scripts.package import build_archive, list_shipped_files
from geovariate.tests.helpers.reference_data import ROOT, read_reference_json

MAX_ARCHIVE_BYTES = 25e6  # the limit of the QGIS plugin repository
IMPORT_CORE_SCRIPT = """
import importlib, pkgutil, sys
sys.modules.update(qgis=None, osgeo=None, sklearn=None, matplotlib=None)
import geovariate.core as core
print(len([importlib.import_module(m.name) for m in pkgutil.walk_packages(core.__path__, "geovariate.core.")]))
"""


def run_isolated(*command, cwd, stdin="", **variables):
    """Run a command with a new QGIS profile and without the checkout on PYTHONPATH, and return its output."""
    search_paths = os.environ["PYTHONPATH"].split(os.pathsep)
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(path for path in search_paths if not os.path.exists(f"{path}/geovariate")),
        "QGIS_CUSTOM_CONFIG_PATH": cwd / "profile",
        **variables,
    }
    process = subprocess.run(command, cwd=cwd, input=stdin, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with zipfile.ZipFile(build_archive(tmp_path_factory.mktemp("dist"))) as zip_file:
        yield zip_file


@pytest.fixture(scope="module")
def zip_installation(archive, tmp_path_factory):
    plugin_directory = tmp_path_factory.mktemp("plugins")
    archive.extractall(plugin_directory)
    return plugin_directory


@pytest.fixture(scope="module")
def pip_installation(tmp_path_factory):
    """The target directory of a pip installation from a Git repository of the shipped files."""
    directory = tmp_path_factory.mktemp("pip")
    repository = directory / "repository"
    for path in (*list_shipped_files(), ROOT / "pyproject.toml"):
        copy_path = repository / path.relative_to(ROOT)
        copy_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy_path)
    for arguments in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"]):
        run_isolated("git", *arguments, cwd=repository)
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", directory / "site"]
    run_isolated(sys.executable, "-m", "pip", "install", *options, f"git+{repository.as_uri()}", cwd=directory)
    return directory / "site"


def test_archive_layout_meets_plugin_repository_rules(archive):
    names = archive.namelist()
    assert os.path.getsize(archive.filename) < MAX_ARCHIVE_BYTES
    assert {name.partition("/")[0] for name in names} == {"geovariate"}
    assert "geovariate/LICENSE" in names
    assert not [name for name in names if re.search(r"\.(pyc|so|dll|exe)$|/(\.|__pycache__|tests/)", name)]


def test_archive_metadata_is_complete_and_matches_pyproject(archive):
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("geovariate/metadata.txt").decode())
    general = metadata["general"]
    assert all(general[key] for key in ("name", "description", "about", "version", "qgisMinimumVersion"))
    assert general["qgisMaximumVersion"] == "4.99"
    assert f"geovariate/{general['icon']}" in archive.namelist()
    assert general["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_archive_passes_bandit(zip_installation, tmp_path):
    report = run_isolated("bandit", "--quiet", "--format", "json", "--recursive", zip_installation, cwd=tmp_path)
    assert json.loads(report)["results"] == []


@pytest.mark.parametrize("installation_fixture", ["zip_installation", "pip_installation"])
def test_installed_plugin_matches_reference_aicc(installation_fixture, request, tmp_path):
    plugin_directory = request.getfixturevalue(installation_fixture)
    outputs = {"OUTPUT": "out.gpkg", "RASTER": "out.tif", "REPORT": "out.html"}
    inputs = {
        "INPUT": str(plugin_directory / "geovariate/resources/samples/georgia.gpkg"),
        "DEPENDENT": "PctBach",
        "EXPLANATORY": "PctRural;PctPov;PctBlack",
        "COMPONENTS": 3,
        "BANDWIDTH": 90,
    }
    options = {"cwd": tmp_path, "QGIS_PLUGINPATH": plugin_directory}

    run_isolated("qgis_process", "plugins", "enable", "geovariate", **options)
    stdin = json.dumps({"inputs": inputs | outputs})
    stdout = run_isolated("qgis_process", "run", "geovariate:pcagwr", "-", stdin=stdin, **options)

    assert all((tmp_path / name).exists() for name in (*outputs.values(), "out.qml"))
    # With every component kept, PCA-GWR equals GWR.
    expected = read_reference_json("gwr/expected/gaussian/cases.json")["georgia_counties_bisquare_adaptive"]["expected"]
    assert json.loads(stdout)["results"]["AICC"] == pytest.approx(expected["aicc"], rel=1e-8)


def test_pip_installs_every_shipped_file(pip_installation):
    expected = {path.relative_to(ROOT) for path in list_shipped_files()}
    missing = {str(path) for path in expected if not (pip_installation / "geovariate" / path).exists()}
    assert missing == {"README.md", "CHANGELOG.md"}


def test_core_imports_without_qgis_or_optional_libraries(pip_installation, tmp_path):
    module_count = run_isolated(sys.executable, "-c", IMPORT_CORE_SCRIPT, cwd=tmp_path, PYTHONPATH=pip_installation)
    assert int(module_count) == len(list((ROOT / "core").rglob("*.py"))) - 1


def test_old_python_is_refused_with_both_versions(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 9, 5))
    with pytest.raises(ImportError, match=r"Python 3\.12 or later.+Python 3\.9\."):
        geovariate.classFactory(None)
