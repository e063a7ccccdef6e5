"""The centred log-ratio transform of compositional data (Aitchison 1986)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..formatting import format_count, format_list
from ..validation import check_choice

ZERO_RULES = ("refuse", "halfmin", "drop")


def compute_log_ratios(
    X: FloatArray, names: Sequence[str], zeros: str, zero_replacements: FloatArray | None
) -> FloatArray:
    """Return ln x minus the mean ln x of its row (n, p).

    Args:
        X: The parts (n, p).
        names: The columns' names, for error messages.
        zeros: One of `ZERO_RULES`. With "drop", a row with a non-positive value becomes NaN.
        zero_replacements: The values (p,) that replace non-positive ones with "halfmin".

    Raises:
        InputError: If `zeros` is "refuse" and a value is not positive, or a column has no positive value.
    """
    check_choice(zeros, ZERO_RULES, "rule for zeros")
    is_nonpositive = X <= 0
    if zeros == "refuse" and is_nonpositive.any():
        raise make_nonpositive_error(format_column_counts(names, is_nonpositive.sum(axis=0), "row"))
    replacements = zero_replacements if zeros == "halfmin" and zero_replacements is not None else np.nan
    logs = np.log(np.where(is_nonpositive, replacements, X))
    if np.isinf(logs).any():
        column_indices = np.flatnonzero(np.isinf(logs).any(axis=0)).tolist()
        fields = format_list(names[j] for j in column_indices)
        raise InputError(f"There is no positive value in {fields}. Leave such fields out of log-ratios.")
    return logs - logs.mean(axis=1, keepdims=True)


def format_column_counts(names: Sequence[str], counts: Iterable[int], noun: str) -> str:
    """List the `names` whose `counts` of `noun` are not 0, as in '"sand" (2 rows)'."""
    items = [f'"{name}" ({format_count(count, noun)})' for name, count in zip(names, counts, strict=True) if count]
    return format_list(items, quote=False)


def make_nonpositive_error(columns: str) -> InputError:
    """Return the error for non-positive values in `columns`, a text from `format_column_counts`."""
    return InputError(
        f"Log-ratios need positive values, but there are zeros or negative values in {columns}. "
        "Set the rule for zeros (ZEROS) to halfmin or drop, or set MATRIX to correlation."
    )
