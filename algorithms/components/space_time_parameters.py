"""Parameters of the tools that read space-time data: values at many sites and times."""

from __future__ import annotations

from ..framework import parameters as params

CLIMATE_TAGS = (
    "eof",
    "empirical orthogonal functions",
    "climate",
    "time series",
    "spatpca",
    "netcdf",
    "teleconnection",
)
PATTERN_OUTPUT_LABELS = {
    "N_COMPONENTS": "Patterns",
    "SMOOTHNESS_USED": "Smoothness penalty used",
    "SPARSENESS_USED": "Sparseness penalty used",
}


def define_bands(name: str, label: str, *, extra_help: str = "") -> params.Parameter:
    """Define a list of band numbers with `name` and `label`, and with `extra_help` in its help text."""
    return params.define_string(name, label, f"Band numbers, as in 1, 3, 7..12.{extra_help} Empty: all.", advanced=True)


def define_dimensions(name: str = "DIMENSIONS", label: str = "Level or member") -> params.Parameter:
    """Define the choice on a raster's further dimensions, with `name` and `label`."""
    help_text = "For NetCDF or GRIB with several bands per time: a value of each further dimension, as in plev=50000."
    return params.define_string(name, label, help_text, advanced=True)


def define_long_table_fields(prefix: str = "", parent: str = "INPUT") -> list[params.Parameter]:
    """Define TIME_FIELD and SITE_FIELD of the layer `parent`, with `prefix` before their names."""
    label_prefix = f"{prefix[:-1].title()}: long table's" if prefix else "Long table's"
    return [
        params.define_field(
            f"{prefix}TIME_FIELD",
            f"{label_prefix} time field",
            "For a layer with a row per site and time. Then choose only the field that holds the values.",
            parent=parent,
            optional=True,
            advanced=bool(prefix),
        ),
        params.define_field(
            f"{prefix}SITE_FIELD",
            f"{label_prefix} site field",
            "Names each row's site. Empty: rows at one location are one site.",
            parent=parent,
            optional=True,
            advanced=True,
        ),
    ]


def define_masks(subject: str = "cells") -> list[params.Parameter]:
    """Define MASK, MASK_RASTER and INVERT_MASK. Their help says that they select `subject`."""
    return [
        params.define_source(
            "MASK",
            "Mask polygons",
            f"Only the {subject} inside are used.",
            params.POLYGONS,
            optional=True,
            advanced=True,
        ),
        params.define_raster_layer(
            "MASK_RASTER",
            "Mask raster",
            f"Only the {subject} where it has a value other than 0 are used.",
            optional=True,
            advanced=True,
        ),
        params.define_boolean(
            "INVERT_MASK", "Invert the mask", "Uses the sea, say, if the mask is the land.", advanced=True
        ),
    ]


def define_calendar_parameters(*, detrend: bool = False) -> list[params.Parameter]:
    """Define ANOMALIES, DETREND with the default `detrend`, and SEASON."""
    return [
        params.define_choice(
            "ANOMALIES",
            "Anomalies",
            ("auto", "mean", "seasonal"),
            "mean subtracts each site's mean, and seasonal its seasonal cycle. auto is seasonal for months, days or "
            "hours. Numbered times are taken as months by seasonal, and by auto if a cycle of 12 dominates.",
            advanced=True,
        ),
        params.define_boolean(
            "DETREND", "Remove linear trends", "Fits a trend over time at each site.", detrend, advanced=detrend
        ),
        params.define_string(
            "SEASON",
            "Season",
            "Analyses each year's mean of these months: initials such as JJA or DJF, a month such as Jul, or year. "
            "A season has the year of its last month. Empty: all times as they are.",
        ),
    ]


def define_pattern_parameters(*, advanced: bool = False) -> list[params.Parameter]:
    """Define what `read_pattern_options` reads. With `advanced`, all are advanced parameters."""
    return [
        params.define_number(
            "COMPONENTS",
            "Number of patterns",
            "Empty: by cross-validation.",
            integer=True,
            minimum=1,
            advanced=advanced,
        ),
        params.define_number(
            "SMOOTHNESS",
            "Smoothness penalty",
            "Larger gives smoother patterns, and 0 switches it off. Empty: by cross-validation.",
            minimum=0,
            advanced=advanced,
        ),
        params.define_number(
            "SPARSENESS",
            "Sparseness penalty",
            "Larger sets more of each pattern to zero, and 0 switches it off. Empty: by cross-validation"
            + (", if the patterns are to be sparse." if advanced else "."),
            minimum=0,
            advanced=advanced,
        ),
        params.define_boolean(
            "STANDARDIZE",
            "Standardise each site",
            "Sites that vary little then count as much as others.",
            advanced=True,
        ),
        params.define_choice(
            "LATITUDE_WEIGHTS",
            "Latitude weights",
            ("auto", "coslat", "none"),
            "auto weights a raster's cells by their true area, and leaves points alone. coslat also weights points "
            "by the cosine of their latitude, which suits the points of a longitude and latitude grid.",
            advanced=True,
        ),
        params.define_choice(
            "DISTANCES",
            "Distances on longitude and latitude",
            ("sphere", "degrees"),
            "sphere measures true distances. degrees takes the map as flat, to repeat a study that did so.",
            advanced=True,
        ),
    ]


def define_series_output() -> params.Parameter:
    """Define SERIES."""
    return params.define_table_output(
        "SERIES", "Time series", "A row per time, with its score on each pattern: pattern1..."
    )
