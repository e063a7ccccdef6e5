"""Validation of a survey's observations and trend."""

import pytest

from geovariate.core.errors import InputError
from geovariate.core.geostats.survey import Survey
from geovariate.tests.helpers.geostats import make_uniform_data

COORDS, VALUES, _ = make_uniform_data(30)


@pytest.mark.parametrize(
    ("coords", "options", "message"),
    [
        (COORDS, {"log": True}, "no logarithm"),
        (COORDS * 0, {}, "only 1 location"),
        (COORDS[:, [0, 0]], {"trend": "linear"}, "on one line"),
        (COORDS, {"X": COORDS[:, 0], "trend": "linear"}, "exactly collinear"),
        (COORDS, {"X": 2 * VALUES}, 'explains "value" exactly'),
    ],
)
def test_invalid_survey_raises_input_error(coords, options, message):
    with pytest.raises(InputError, match=message):
        Survey(coords, VALUES, **options)
