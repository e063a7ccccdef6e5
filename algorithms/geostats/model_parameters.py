"""The parameters and numeric outputs that `variogram` and `kriging` share, so that one can feed the other."""

from __future__ import annotations

from ..framework import parameters as params
from ..framework.regression_parameters import define_categorical_fields

VARIOGRAM_FILE_FILTER = "Variogram files (*.json)"
MODEL_OUTPUT_LABELS = {
    "NUGGET": "Nugget",
    "PARTIAL_SILL": "Partial sill",
    "RANGE": "Range parameter",
    "SHAPE": "Shape (matern and powered only)",
    "SILL": "Sill",
    "PHI": "Decay (phi = 1 / range parameter)",
    "PRACTICAL_RANGE": "Practical range",
}


def define_main_parameters(*, field_help: str, model_help: str) -> list[params.Parameter]:
    """Return the input layer, and its field and the model with the help texts `field_help` and `model_help`."""
    return [
        params.define_source("INPUT", "Input layer", "Points, or polygons, which are represented by their centroids."),
        params.define_field("FIELD", "Field", field_help),
        params.define_choice(
            "MODEL",
            "Model",
            ("auto", "exponential", "spherical", "gaussian", "matern", "powered"),
            model_help,
        ),
    ]


def define_coordinate_trend() -> params.Parameter:
    """Define TREND."""
    return params.define_choice(
        "TREND",
        "Trend in the coordinates",
        ("constant", "linear", "quadratic"),
        "How the mean changes over the map. With any trend, the model describes the residuals from it.",
        advanced=True,
    )


def define_trend_parameters() -> list[params.Parameter]:
    """Return the parameters of the mean: a polynomial in the coordinates, and covariates."""
    return [
        define_coordinate_trend(),
        params.define_field(
            "EXPLANATORY",
            "Trend fields",
            "Fields that the mean follows, such as elevation. Text is a category, and a date is time in years.",
            multiple=True,
            optional=True,
            advanced=True,
        ),
        params.define_raster_layers(
            "EXPLANATORY_RASTERS",
            "Trend rasters",
            "The trend fields' values everywhere: a band for each field, in the same order. Without trend fields, "
            "each band is read at the features, or averaged over polygons, and serves as one.",
            optional=True,
            advanced=True,
        ),
        define_categorical_fields(),
    ]


def define_measurement_parameters() -> list[params.Parameter]:
    """Return the parameters that say how the values were measured."""
    return [
        params.define_field(
            "ERROR_FIELD",
            "Measurement error",
            "Each value's known standard deviation, in the field's units. Less precise values count less, and the "
            "nugget is then only the variance beyond these errors.",
            optional=True,
            advanced=True,
        ),
        params.define_choice(
            "REPEATS",
            "Features at one location",
            ("auto", "average"),
            "They count as repeated measurements of one value. auto refuses a layer in which most locations are "
            "repeated, since its rows are usually different dates; average accepts it.",
            advanced=True,
        ),
    ]


def define_fit_parameters() -> list[params.Parameter]:
    """Return the parameters of the empirical variogram and of the model's fit."""
    return [
        params.define_number(
            "SHAPE",
            "Shape",
            "The matern model's smoothness (0.1 to 10), or the powered model's power (0.1 to 2). Empty: 1.5.",
            advanced=True,
        ),
        params.define_number(
            "ANISOTROPY_ANGLE",
            "Direction of the longest range",
            "In degrees clockwise from north. It matters only with a ratio below 1.",
            0,
            minimum=-360,
            maximum=360,
            advanced=True,
        ),
        params.define_number(
            "ANISOTROPY_RATIO",
            "Anisotropy ratio (shortest / longest range)",
            "1: the same in every direction. Empty: the nested model estimates the ratio and the direction, and a "
            "model of one structure takes 1.",
            minimum=0,
            maximum=1,
            advanced=True,
        ),
        params.define_choice(
            "METHOD",
            "Fitting method",
            ("auto", "wls", "ml", "reml"),
            "reml and ml: the Gaussian likelihood, restricted or plain, which needs no bins. wls: weighted least "
            "squares on the bins, as in gstat. auto is reml, kept near the variance of the data.",
            advanced=True,
        ),
        params.define_choice(
            "ESTIMATOR",
            "Estimator",
            ("classical", "robust"),
            "robust (Cressie and Hawkins) gives outliers less weight.",
            advanced=True,
        ),
        params.define_number(
            "MAX_DISTANCE",
            "Maximum distance",
            f"The cutoff of the bins, {params.DISTANCE_UNITS}. Empty: a third of the diagonal of the data's extent.",
            minimum=0,
            advanced=True,
        ),
        params.define_number(
            "BINS", "Distance bins", "The number of equal-width bins.", 15, integer=True, minimum=3, advanced=True
        ),
        params.define_number(
            "SAMPLE_SIZE",
            "Maximum sample size",
            "The bins of a larger layer come from a random sample of this size. 0: all points.",
            30_000,
            integer=True,
            minimum=0,
            advanced=True,
        ),
        params.define_seed(),
    ]
