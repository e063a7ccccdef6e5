"""Explanatory variables, and their encoding as the columns of a design matrix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..arrays import BoolArray, FloatArray
from ..errors import InputError
from ..formatting import format_list

MAX_LEVEL_COUNT = 100
MIN_ROWS_PER_LEVEL = 2  # on average; fewer suggests an ID
MAX_VALUE_GRID_STEP_COUNT = 10_000
SECONDS_PER_YEAR = 365.25 * 86_400
BOOLEAN_NUMERALS = {"true": "1", "false": "0"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

type VariableKind = Literal["number", "category", "date"]
# Floats, with dates in seconds since 1970; for a category, text, or numeric codes from a raster.
type VariableValues = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Variable:
    """One field or raster band, with what the training data showed of it."""

    name: str
    kind: VariableKind = "number"
    minimum: float = 0.0
    maximum: float = 0.0
    levels: tuple[str, ...] = ()  # of a category, the reference first
    resolution: float = 0.0  # the smallest difference between distinct values; 0 if unknown

    @classmethod
    def from_values(cls, name: str, kind: VariableKind, values: NDArray[Any]) -> Variable:
        """Describe the complete training `values` (n,) of the variable `name`. The commonest level is the reference.

        Raises:
            InputError: If `kind` is "category" and there is only one level, or too many.
        """
        if kind != "category":
            distinct_values = np.unique(values)
            resolution = float(np.diff(distinct_values).min()) if len(distinct_values) > 1 else 0.0
            return cls(name, kind, float(values.min()), float(values.max()), resolution=resolution)
        counts = Counter(values.tolist())
        if len(counts) == 1:
            raise InputError(f'"{name}" is constant: it is "{values[0]}" in every usable row. Choose fields that vary.')
        max_level_count = min(MAX_LEVEL_COUNT, len(values) // MIN_ROWS_PER_LEVEL)
        if len(counts) > max_level_count:
            raise InputError(
                f'"{name}" has {len(counts):,} categories, such as {format_list(counts, max_items=3)}, and the limit '
                f"for {len(values):,} rows is {max_level_count}. Merge them into fewer, or leave the field out."
            )
        reference = min(counts, key=lambda level: (-counts[level], level))
        return cls(name, kind, levels=(reference, *sorted(counts.keys() - {reference})))

    @property
    def term_names(self) -> tuple[str, ...]:
        """The names of its columns in the design matrix."""
        if self.kind == "category":
            return tuple(f"{self.name}_{level}" for level in self.levels[1:])
        return (self.name,)

    @property
    def origin(self) -> datetime:
        """The start of a date variable's first year, from which it counts."""
        return datetime((_EPOCH + timedelta(seconds=self.minimum)).year, 1, 1, tzinfo=UTC)

    def build_value_grid(self) -> FloatArray:
        """Return evenly spaced values over the training range, no closer than `resolution`."""
        step_count = (self.maximum - self.minimum) / self.resolution if self.resolution else np.inf
        return np.linspace(self.minimum, self.maximum, 1 + round(min(step_count, MAX_VALUE_GRID_STEP_COUNT)))

    def encode(self, values: NDArray[Any]) -> FloatArray:
        """Return the columns (m, terms) for `values` (m,): treatment contrasts, years since `origin`, or the numbers.

        A row is NaN where the value is missing, or is a level that the training data lacked.
        """
        if self.kind == "number":
            return values[:, None]
        if self.kind == "date":
            return (values[:, None] - (self.origin - _EPOCH).total_seconds()) / SECONDS_PER_YEAR
        if values.dtype == object:
            index_by_text = {text: self._find_level_index(text) for text in set(values.tolist())}
            level_indices = np.array([index_by_text[text] for text in values.tolist()])
            indicators = level_indices[:, None] == np.arange(len(self.levels))
        else:
            indicators = values[:, None] == np.array([_parse_code(level) for level in self.levels])
        return np.where(indicators.any(axis=1, keepdims=True), indicators[:, 1:], np.nan)

    def _find_level_index(self, text: str) -> int:
        """Return the index of the level `text`, or -1. File formats write one code as 1, 1.0, 01 or true."""
        if text in self.levels:
            return self.levels.index(text)
        code = _parse_code(text)
        indices = [index for index, level in enumerate(self.levels) if _parse_code(level) == code]
        return indices[0] if len(indices) == 1 else -1


@dataclass(frozen=True)
class Design:
    """A model's explanatory variables. The intercept is not among them."""

    variables: tuple[Variable, ...]

    def __post_init__(self) -> None:
        if repeated_names := [name for name, count in Counter(self.term_names).items() if count > 1]:
            raise InputError(f"Two terms would be called {format_list(repeated_names)}. Rename a field or a layer.")

    @property
    def term_names(self) -> tuple[str, ...]:
        return tuple(term for variable in self.variables for term in variable.term_names)

    def get_term_names(self, variable_names: Collection[str]) -> list[str]:
        """Return the terms of the variables called `variable_names`."""
        return [term for variable in self.variables if variable.name in variable_names for term in variable.term_names]

    def select_variables(self, variable_names: Collection[str]) -> Design:
        """Return the design of the variables called `variable_names`."""
        return Design(tuple(variable for variable in self.variables if variable.name in variable_names))

    def encode(self, values: VariableValues, row_count: int) -> FloatArray:
        """Return the design matrix (`row_count`, terms) for `values`, with NaN as in `Variable.encode`."""
        columns = [variable.encode(values[variable.name]) for variable in self.variables]
        return np.hstack([np.empty((row_count, 0)), *columns])

    def find_extrapolated(self, values: VariableValues, row_count: int) -> BoolArray:
        """Return which of the `row_count` rows of `values` lie outside the training range of some variable."""
        is_extrapolated = np.zeros(row_count, dtype=bool)
        for variable in self.variables:
            if variable.kind != "category":
                column = values[variable.name]
                is_extrapolated |= (column < variable.minimum) | (column > variable.maximum)
        return is_extrapolated


def _parse_code(level: str) -> float:
    try:
        return float(BOOLEAN_NUMERALS.get(level.lower(), level))
    except ValueError:
        return np.nan
