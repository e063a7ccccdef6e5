"""Missing and outdated libraries."""

import sys

import pytest
import shapely
from qgis.core import QgsProcessingException

from geovariate.algorithms.framework.libraries import describe_blas_problem
from geovariate.plugin import _inspect_libraries
from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import make_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool

COLUMNS, POINTS = make_standard_data("point")


def run_gwr(layer, **overrides):
    return run_tool("gwr", **{"INPUT": layer, "DEPENDENT": "y", "EXPLANATORY": ["a"], "OUTPUT": TEMPORARY} | overrides)


def test_a_missing_or_old_library_gets_its_install_step(monkeypatch):
    layer = make_layer(COLUMNS, POINTS)
    monkeypatch.setattr(shapely, "__version__", "1.8.5")
    with pytest.raises(QgsProcessingException, match=r"needs shapely 2\.0 or later.*install"):
        run_gwr(layer)
    monkeypatch.setitem(sys.modules, "scipy", None)
    with pytest.raises(QgsProcessingException, match=r"needs the Python library scipy.*install"):
        run_gwr(layer)


def test_numpy_with_blas_gets_no_warning():
    assert describe_blas_problem() is None


@pytest.mark.parametrize("blas", [{"name": "auto"}, {"name": "none", "found": False}])
def test_numpy_without_blas_gets_a_warning_with_the_remedy(blas, monkeypatch):
    monkeypatch.setattr("numpy.show_config", lambda mode: {"Build Dependencies": {"blas": blas}})
    numpy_status = _inspect_libraries()[0]
    assert numpy_status.is_usable
    assert "without BLAS" in numpy_status.warning
    assert "Install the latest release of QGIS" in numpy_status.warning
