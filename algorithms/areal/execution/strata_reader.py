"""Reads STRATA, a table of cases and population by area and stratum, for indirect standardisation."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core.areal.disease_counts import compute_stratified_expected_counts, find_invalid_counts
from ....core.arrays import FloatArray
from ....core.errors import InputError, SeriousWarning
from ....core.formatting import format_count, format_list
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.vector_reader import read_features
from .area_ids import AreaIds

TOTAL_TOLERANCE = 1e-3  # relative, for sums of rounded populations
MIN_LEVEL_COUNT_WITH_TOTAL = 3


def read_strata(arguments: Arguments, reporter: Reporter, ids: AreaIds) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the cases, the population and the expected cases (n,) of the areas `ids`. Cases are NaN without rows.

    Args:
        arguments: The tool's arguments.
        reporter: Receives progress and warnings.
        ids: The IDs of the input's usable features.

    Raises:
        InputError: If the table is incomplete, holds an invalid count or a total, or matches no area.
    """
    label = arguments.format_label("STRATA")
    if not ids.field:
        raise InputError(f"{label} is matched to the input by ID. Set {arguments.format_label('ID_FIELD')}.")
    has_id_field = arguments.get_source("STRATA").fields().lookupField(ids.field) >= 0
    area_field = arguments.get_field("STRATA_AREA") or (ids.field if has_id_field else "area")
    stratum_fields = arguments.get_fields("STRATA_FIELDS") or ["stratum"]
    count_fields = [
        arguments.get_field("STRATA_CASES") or "cases",
        arguments.get_field("STRATA_POPULATION") or "population",
    ]
    table = read_features(
        arguments,
        reporter,
        "STRATA",
        geometry_types=(),
        nullable_fields=count_fields,
        label_fields=[area_field, *stratum_fields],
    )
    rows = ids.find_rows(table.labels[area_field].tolist())
    if (rows < 0).all():
        raise InputError(f'No value of "{area_field}" in {label} is among "{ids.field}" of the input. Set STRATA_AREA.')
    if unknown_ids := dict.fromkeys(filter(None, table.labels[area_field][rows < 0])):
        reporter.warn(f"Ignored the rows of {label} whose area is not in the analysis: {format_list(unknown_ids)}.")
    table = table.filter_rows(rows >= 0)
    rows = rows[rows >= 0]

    cases, population = table.get_matrix(count_fields).T
    is_incomplete = np.isnan(cases + population) | ~np.all(
        [table.labels[name].astype(bool) for name in stratum_fields], axis=0
    )
    for message, is_invalid in {
        "Every row needs its stratum and both counts": is_incomplete,
        **find_invalid_counts(cases, population),
    }.items():
        if is_invalid.any():
            raise InputError(
                f"{message}. Correct feature id {format_list(table.ids[is_invalid], quote=False)} of {label}."
            )
    level_indices = [
        _index_levels(table.labels[name], cases, population, f'"{name}" of {label}') for name in stratum_fields
    ]
    strata = np.unique(np.column_stack(level_indices), axis=0, return_inverse=True)[1].ravel()
    expected = compute_stratified_expected_counts(cases, population, strata)

    n = len(ids.values)
    is_absent = np.bincount(rows, minlength=n) == 0
    if is_absent.any():
        message = f"{label} has no rows for {format_count(is_absent.sum(), 'area')} ({ids.format_rows(is_absent)})."
        reporter.warn(SeriousWarning(f"{message} Check their IDs."))
    area_cases = np.where(is_absent, np.nan, np.bincount(rows, cases, n))
    return area_cases, np.bincount(rows, population, n), np.bincount(rows, expected, n)


def _index_levels(texts: NDArray[Any], cases: FloatArray, population: FloatArray, field_label: str) -> NDArray[Any]:
    """Return each row's level index. A level such as "all ages" would count every case twice, and is refused."""
    levels, indices = np.unique(texts, return_inverse=True)
    has_half_of_cases = 2 * np.bincount(indices, cases) == cases.sum()
    is_total = has_half_of_cases & np.isclose(
        2 * np.bincount(indices, population), population.sum(), rtol=TOTAL_TOLERANCE
    )
    if len(levels) >= MIN_LEVEL_COUNT_WITH_TOTAL and is_total.any():
        raise InputError(
            f'"{levels[is_total][0]}" in {field_label} is the total of the other strata. Filter out its rows.'
        )
    return indices
