"""The parameters that the tools `moran` and `hotspots` share."""

from __future__ import annotations

from ..framework import parameters as params


def define_population_field() -> params.Parameter:
    """Return the parameter POPULATION."""
    return params.define_field(
        "POPULATION",
        "Population, if the field is a count",
        "The number at risk. The rates are then tested, allowing for the noise of small populations. Rows with a "
        "population of 0 are left out.",
        optional=True,
    )


def define_significance_parameters() -> list[params.Parameter]:
    """Return the parameters ALPHA and CORRECTION."""
    return [
        params.define_number(
            "ALPHA", "Significance level", "For the clusters.", 0.05, minimum=0, maximum=1, advanced=True
        ),
        params.define_choice(
            "CORRECTION",
            "Multiple testing correction",
            ("fdr", "none"),
            "fdr: the level is the expected share of false discoveries among the marked features. none: that "
            "share of all features is marked by chance alone.",
            advanced=True,
        ),
    ]
