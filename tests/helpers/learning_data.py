"""Simulated data for the tests of variable selection and the neural network."""

import numpy as np

from geovariate.tests.helpers.reference_data import SAMPLE_DIRECTORY

# The `Rules` behind each key of the reference values.
REFERENCE_ESTIMATORS = {
    "knn3": {},
    "parzen_reference": {"estimator": "parzen"},
    "parzen_log": {"estimator": "parzen", "width": "log"},
}
RAIN_CAUSES = {"humidity", "wind_east", "lift"}
RAIN_PARAMETERS = {
    "INPUT": str(SAMPLE_DIRECTORY / "rain.gpkg"),
    "DEPENDENT": "rain",
    "EXPLANATORY": ["dew_point", *sorted(RAIN_CAUSES), *(f"other_{index:02}" for index in range(1, 13))],
}


def transform_to_rainfall(z):
    """Map standard normal values to a skewed variable of which 70 % are zero."""
    return 4 * np.maximum(np.expm1(1.3 * (z - 0.524)), 0)
