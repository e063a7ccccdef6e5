"""The parameters and the loadings output of PCA, which several tools share."""

from __future__ import annotations

from ..framework import parameters as params


def define_pca_parameters(*, advanced: bool = False) -> list[params.Parameter]:
    """Define what `read_pca_options` reads. With `advanced`, all but MATRIX and VARIANCE are advanced parameters."""
    return [
        params.define_choice(
            "MATRIX",
            "Matrix",
            ("correlation", "covariance", "logratio"),
            "correlation gives every field the same weight, and suits different units. covariance lets fields that "
            "vary more count more. logratio is for parts of a whole, and needs positive values.",
        ),
        params.define_choice(
            "RULE",
            "Keep components by",
            ("variance", "mean", "parallel", "count"),
            "variance: the minimum number that explain the share below. mean: those with at least the mean eigenvalue. "
            "parallel: those whose eigenvalue exceeds that of independent random fields. count: the number below.",
            advanced=advanced,
        ),
        params.define_number(
            "VARIANCE", "Share of variance to keep (%)", "For the rule variance.", 85.0, minimum=1, maximum=100
        ),
        params.define_number(
            "COMPONENTS",
            "Number of components",
            "If given, it overrides the rule.",
            integer=True,
            minimum=1,
            advanced=advanced,
        ),
        params.define_choice(
            "ZEROS",
            "Zeros in log-ratios",
            ("refuse", "halfmin", "drop"),
            "For non-positive values. halfmin substitutes half the field's minimum positive value; drop omits the row.",
            advanced=True,
        ),
        params.define_seed(),
    ]


def define_loadings_output(*, by_default: bool = True) -> params.Parameter:
    """Define LOADINGS, which is ticked in the dialog if `by_default`."""
    help_text = "A row per field: its weight in each kept component (PC1...) and its correlation with it (r_PC1...)."
    return params.define_table_output("LOADINGS", "Loadings", help_text, created_by_default=by_default)
