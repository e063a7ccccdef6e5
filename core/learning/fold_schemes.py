"""Choosing and validating the fold scheme of the network's cross-validation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import IntArray
from ..errors import InputError
from ..model.folds import assign_group_folds, assign_spatial_folds, assign_temporal_folds
from ..space import Space
from ..validation import check_size_limit, validate_coords

MAX_FOLD_COUNT = 100
MIN_TRAINING_ROW_COUNT = 10
TEST_BLOCK_COUNT = 16
UNIT_BY_SCHEME = {"blocks": "location", "periods": "time", "groups": "group"}  # what a fold never splits


@dataclass(frozen=True, eq=False)
class FoldAssignment:
    """A partition of n rows into folds."""

    scheme: str  # "blocks", "periods" or "groups"
    indices: IntArray  # (n,) from 0
    block_indices: IntArray  # (n,) a finer partition of the same kind, into parts that are nearly independent
    notes: tuple[str, ...]


def assign_folds(
    row_order: IntArray,
    *,
    coords: ArrayLike | None,
    times: ArrayLike | None,
    groups: ArrayLike | None,
    space: Space,
    fold_count: int,
    seed: int,
) -> FoldAssignment:
    """Return the fold of each row of `row_order`, by exactly one of `coords`, `times` and `groups`.

    Args:
        row_order: A permutation (n,) of the rows.
        coords: Coordinates (n, 2), for spatial blocks.
        times: Sortable times (n,), for contiguous periods.
        groups: Labels (n,), for whole groups.
        space: The space of `coords`.
        fold_count: Requested number of folds.
        seed: Seed for assigning groups.

    Raises:
        InputError: If the arguments are inconsistent, or a fold leaves too few training rows.
    """
    arguments = {"blocks": coords, "periods": times, "groups": groups}
    values_by_scheme = {scheme: np.asarray(values) for scheme, values in arguments.items() if values is not None}
    if len(values_by_scheme) != 1:
        raise InputError(
            f"Pass exactly one of coords, times and groups to define the folds, not {len(values_by_scheme)}."
        )
    scheme, values = values_by_scheme.popitem()
    row_count = len(row_order)
    if len(values) != row_count:
        raise InputError(
            f"There are {len(values):,} {UNIT_BY_SCHEME[scheme]} values for {row_count:,} rows. Pass one per row."
        )
    if fold_count < 2:
        raise InputError(f"FOLDS={fold_count} is invalid. Cross-validation requires at least 2 folds.")
    check_size_limit(fold_count, MAX_FOLD_COUNT, "fold", "Reduce FOLDS.")

    def partition_rows(part_count: int) -> IntArray:
        if scheme == "blocks":
            return assign_spatial_folds(validate_coords(values)[row_order], space, part_count)
        if scheme == "periods":
            return assign_temporal_folds(values[row_order], part_count)
        return assign_group_folds(values[row_order], part_count, seed)

    indices = partition_rows(fold_count)
    fold_sizes = np.bincount(indices)
    unit = UNIT_BY_SCHEME[scheme]
    if row_count - fold_sizes.max() < MIN_TRAINING_ROW_COUNT:
        raise InputError(
            f"{fold_sizes.max():,} of the {row_count:,} rows are in one fold, since rows of the same {unit} are never "
            f"split. That leaves fewer than {MIN_TRAINING_ROW_COUNT} training rows. Define the folds by another field "
            "(TIME_FIELD or GROUP_FIELD)."
        )
    warnings = []
    if len(fold_sizes) < fold_count:
        warnings.append(
            f"FOLDS={fold_count} was reduced to {len(fold_sizes)}, since rows of the same {unit} are never split."
        )
    return FoldAssignment(
        scheme=scheme, indices=indices, block_indices=partition_rows(TEST_BLOCK_COUNT), notes=tuple(warnings)
    )
