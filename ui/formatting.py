"""Number formats and phrases that the reports of several families share."""

from __future__ import annotations

from collections.abc import Collection
from math import floor, isfinite, log10
from numbers import Integral

from ..core.formatting import format_list

MIN_DISPLAYED_P_VALUE = 1e-4
# Outside this range, numbers are in scientific notation.
MIN_FIXED_POINT_MAGNITUDE = 1e-4
MAX_FIXED_POINT_MAGNITUDE = 1e12


def format_number(value: float, digits: int = 4) -> str:
    """Format `value` with `digits` significant digits, or with all those of its integer part."""
    if not isfinite(value):
        return "n/a"
    if isinstance(value, Integral) or value == 0:
        return f"{int(value):,}"
    if not MIN_FIXED_POINT_MAGNITUDE <= abs(value) < MAX_FIXED_POINT_MAGNITUDE:
        return f"{value:.{digits - 1}e}"
    decimal_count = max(0, digits - 1 - floor(log10(abs(value))))
    return f"{value:,.{decimal_count}f}"


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage, with one decimal unless it is exactly 0 or 1."""
    decimal_count = 0 if fraction in (0, 1) else 1
    return f"{100 * fraction:.{decimal_count}f} %"


def format_p_value(p: float) -> str:
    """Format the p-value `p`, as in "0.032" or "< 0.0001"."""
    return f"< {MIN_DISPLAYED_P_VALUE}" if p < MIN_DISPLAYED_P_VALUE else format_number(p, 2)


def format_p_statement(p: float) -> str:
    """Format the p-value `p`, as in "p = 0.032" or "p < 0.0001"."""
    return f"p {format_p_value(p)}" if p < MIN_DISPLAYED_P_VALUE else f"p = {format_p_value(p)}"


def format_interval(lower: float, upper: float) -> str:
    """Format the interval from `lower` to `upper`."""
    return f"{format_number(lower, 3)} to {format_number(upper, 3)}"


def format_label_with_unit(label: str, unit: str) -> str:
    """Append `unit`, unless it is empty, to `label`."""
    return f"{label} ({unit})" if unit else label


def describe_associations(positive_names: Collection[str], negative_names: Collection[str]) -> str:
    """Return "rises with `positive_names`, and falls with `negative_names`", omitting an empty part."""
    names_by_verb = {"rises": positive_names, "falls": negative_names}
    return ", and ".join(
        f"{verb} with {format_list(names, quote=False)}" for verb, names in names_by_verb.items() if len(names)
    )
