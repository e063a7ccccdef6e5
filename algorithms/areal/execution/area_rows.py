"""The grouping of the input's rows into areas, so that a repeated geometry enters an analysis once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ....core.arrays import BoolArray, FloatArray, IntArray
from ....core.errors import SeriousWarning
from ....core.formatting import format_count
from ...inputs.feature_table import FeatureTable
from .area_ids import AreaIds

MAX_MINOR_REPEAT_FRACTION = 0.1  # of the rows; beyond it, merging removes enough data to change a finding


@dataclass(frozen=True, eq=False)
class AreaRows:
    """The m usable rows in ID order, and the n areas that they belong to."""

    features: FeatureTable
    ids: AreaIds
    area_indices: IntArray  # (m,) numbered in order of first appearance

    @classmethod
    def from_features(cls, features: FeatureTable, ids: AreaIds, *, merge_repeats: bool) -> AreaRows:
        """Group `features`, which have `ids`, by geometry if `merge_repeats`, and else make each an area."""
        repeats = features.repeats if merge_repeats else None
        return cls(features, ids, np.arange(len(features)) if repeats is None else repeats.location_indices)

    @cached_property
    def first_rows(self) -> IntArray:
        """The first row of each area (n,)."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.area_indices), prepend=-1))

    @property
    def has_repeats(self) -> bool:
        return len(self.first_rows) < len(self.area_indices)

    def describe_repeats(self) -> str:
        """Return the warning that names the rows that share a geometry."""
        row_counts = np.bincount(self.area_indices)
        is_shared = row_counts[self.area_indices] > 1
        message = (
            f"{is_shared.sum():,} rows lie at only {format_count(np.sum(row_counts > 1), 'location')} "
            f"({self.ids.format_rows(is_shared)}). Each location enters once, with its rows' values averaged, or their "
            "counts added, and exact copies ignored."
        )
        is_serious = 1 - len(row_counts) / len(is_shared) > MAX_MINOR_REPEAT_FRACTION
        return SeriousWarning(message) if is_serious else message

    def select_areas(self, is_kept: BoolArray) -> AreaRows:
        """Return the rows of the areas marked in `is_kept` (n,)."""
        is_row_kept = is_kept[self.area_indices]
        area_indices = (np.cumsum(is_kept) - 1)[self.area_indices[is_row_kept]]
        return AreaRows(self.features.filter_rows(is_row_kept), self.ids.select_rows(is_row_kept), area_indices)

    def find_rows(self, features: FeatureTable) -> IntArray:
        """Return each row's index (m,) in `features`, which is the table as it was read."""
        return np.searchsorted(features.row_indices, self.features.row_indices)

    def compute_sums(self, values: FloatArray) -> FloatArray:
        """Return each area's sum (n, ...) of `values` (m, ...)."""
        return self._membership @ values if self.has_repeats else values

    def compute_means(self, values: FloatArray, weights: FloatArray | None = None) -> FloatArray:
        """Return each area's mean (n, ...) of `values` (m, ...), with `weights` (m,) of a positive sum per area."""
        if not self.has_repeats:
            return values
        matrix = self._membership if weights is None else self._membership @ sparse.diags(weights)
        matrix.eliminate_zeros()  # so that a row of weight 0 may hold NaN
        return ((matrix @ values).T / (matrix @ np.ones(len(values)))).T

    def find_informative_rows(self, is_observed: BoolArray) -> BoolArray:
        """Return the rows (m,) marked in `is_observed`, and all rows of the areas that have none."""
        return is_observed | (np.bincount(self.area_indices, is_observed) == 0)[self.area_indices]

    def expand_columns(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """Return the areas' `columns` (n,) with a value per row (m,)."""
        return {name: values[self.area_indices] for name, values in columns.items()}

    @cached_property
    def _membership(self) -> sparse.csr_matrix:
        """The indicators (n, m) of each area's rows, without the copies of an earlier row."""
        columns = [self.area_indices, *(np.nan_to_num(values, nan=np.inf) for values in self.features.values.values())]
        for field, labels in self.features.labels.items():
            if field != self.ids.field:
                columns.append(np.unique(labels.astype(str), return_inverse=True)[1])
        rows = np.unique(np.column_stack(columns), axis=0, return_index=True)[1]
        shape = (len(self.first_rows), len(self.area_indices))
        return sparse.csr_matrix((np.ones(len(rows)), (self.area_indices[rows], rows)), shape)
