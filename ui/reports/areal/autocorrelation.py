"""Describes Moran's I of a model's residuals."""

from __future__ import annotations

from ....core.areal.moran import RESIDUAL_NEIGHBOUR_COUNT, MoranResult
from ...formatting import format_p_statement

SIGNIFICANCE_LEVEL = 0.05
MIN_SUBSTANTIAL_MORAN_I = 0.05  # on a large map, even a negligible I is significant
NEAREST_NEIGHBOURS_QUALIFIER = f" among the {RESIDUAL_NEIGHBOUR_COUNT} nearest neighbours"


def describe_residual_autocorrelation(
    result: MoranResult | None, qualifier: str = NEAREST_NEIGHBOURS_QUALIFIER, *, is_allowed_for: bool = False
) -> str:
    """Return one sentence on the residual test `result`, with `qualifier` after the statistic.

    `is_allowed_for` says that the model's inference holds under autocorrelation.
    """
    if result is None:
        return "The residuals are too few or too alike to test them for a spatial pattern."
    statistics = f"(Moran's I = {result.statistic:.3f}{qualifier}, approximate {format_p_statement(result.p_value)})"
    if result.p_value >= SIGNIFICANCE_LEVEL:
        return f"The residuals show no clear spatial pattern {statistics}."
    if abs(result.statistic - result.expectation) < MIN_SUBSTANTIAL_MORAN_I:
        return f"The residuals show only a slight spatial pattern {statistics}."
    if result.z > 0 and is_allowed_for:
        return f"The residuals still cluster {statistics}; the tests and the standard errors allow for that."
    if result.z > 0:
        return (
            f"The residuals still cluster {statistics}, so the model misses something spatial and its standard errors "
            "may be too small."
        )
    return (
        f"Nearby residuals differ more than chance would have it {statistics}, which is common when a model follows "
        "the data closely."
    )
