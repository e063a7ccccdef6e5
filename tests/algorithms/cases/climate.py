import shutil

from geovariate.tests.algorithms.cases import FIELDS, Case
from geovariate.tests.helpers.reference_data import SAMPLE_DIRECTORY


def make_sample_copier(**file_names):
    """Return a function that copies sample files to a directory, and returns their paths by parameter name."""

    def copy_samples(directory):
        return {name: shutil.copy(SAMPLE_DIRECTORY / file, str(directory)) for name, file in file_names.items()}

    return copy_samples


CASES = [
    Case(
        "spatialpca",
        {"FIELDS": list(FIELDS[:6]), "COMPONENTS": 2, "SPARSENESS": 5},
        tables=("SERIES",),
        exempt={
            "test_shift_and_rotation": "the smoothness is stated for a longest range of 1, which a rotation changes; "
            "the patterns do not change, and a test of their own shows it",
            "test_constant_field_is_refused": "a field is a time, and all sites may agree at one time",
        },
    ),
    Case(
        "rasterspatialpca",
        {"COMPONENTS": 2, "SPARSENESS": 0},
        extends=None,
        inputs=make_sample_copier(INPUT="ocean.tif"),
    ),
    Case("rasterpca", {"BANDS": "1..4"}, extends=None, inputs=make_sample_copier(INPUT="ocean.tif")),
    Case(
        "pcrforecast",
        {"RESPONSE_FIELDS": [f"y{year}" for year in range(1991, 2001)], "PREDICTOR_BANDS": "1..11", "SMOOTHNESS": 0.1},
        extends=None,
        inputs=make_sample_copier(PREDICTOR_RASTER="ocean.tif", RESPONSE="stations.gpkg"),
    ),
]
