"""Station data and shared arguments for the tests of the tools for climate fields."""

from datetime import date

import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.processing_runs import run_tool
from geovariate.tests.helpers.reference_data import get_reference_path

UTM_ORIGIN = (495_000, 5_000_000)
YEAR_FIELDS = [f"y{year}" for year in range(1991, 2021)]
DATE_FORMATS = ["%b %Y", "%B %Y", "%Y-%b", "%d-%b-%Y", "%b %d, %Y", "%m/%Y", "%d/%m/%Y", "%Y-%m"]


def get_climate_path(name):
    return get_reference_path(f"spatial_pca/climate/{name}")


def make_station_data(p=30, n=10):
    """Return points (p,) and their values (n, p): two smooth patterns in unit noise."""
    rng = np.random.default_rng(5)
    coords = rng.uniform(size=(p, 2))
    values = 4 * rng.normal(size=(n, 2)) @ np.sin(3 * coords.T) + rng.normal(size=(n, p))
    return shapely.points(coords * 9000 + UTM_ORIGIN), values


def make_shuffled_indices(values):
    """Return the time and the site index of each of `values` (n, p), in random order."""
    return np.random.default_rng(0).permutation(np.argwhere(np.ones(values.shape))).T


def make_monthly_labels(date_format):
    """Return 14 consecutive months across a year's end."""
    return [date(2000 + month // 12, month % 12 + 1, 15).strftime(date_format) for month in range(7, 21)]


def get_error_message(tool, **parameters):
    """Run a tool that must reject its input, and return the message."""
    with pytest.raises(QgsProcessingException) as raised:
        run_tool(tool, **parameters)
    assert "Traceback" not in str(raised.value)
    return str(raised.value)
