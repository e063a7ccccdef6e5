"""Short versions of the calibration studies."""

import pytest

from geovariate.benchmarks.calibration import get_study


@pytest.mark.parametrize(
    "scenario",
    ["random, 5 % duplicates", "random, rounded", "shifts: independent clustered types", "estimated intensity: hill"],
)
def test_true_null_hypothesis_is_rarely_rejected(scenario):
    assert get_study("ripleyk", scenario).run(20)["rejected"].mean <= 0.2  # the 99.7 % quantile at a size of 5 %
