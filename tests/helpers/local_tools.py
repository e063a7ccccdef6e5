"""Inputs that the tests of the geographically weighted tools share."""

from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import make_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY

REGRESSION_PARAMETERS = {"DEPENDENT": "y", "EXPLANATORY": ["a", "b"], "OUTPUT": TEMPORARY}
COUNT_PARAMETERS = REGRESSION_PARAMETERS | {"DEPENDENT": "count", "FAMILY": "poisson", "EXPOSURE": "expected"}


def make_standard_layer(**replaced_columns):
    """Return the standard layer of 81 points, with `replaced_columns` in place of its own."""
    columns, geometries = make_standard_data("point")
    return make_layer(columns | replaced_columns, geometries)
