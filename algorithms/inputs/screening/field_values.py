"""Screening of a layer's numeric and text fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ....core.arrays import FloatArray, IntArray
from ....core.cancellation import raise_if_cancelled
from ....core.errors import InputError, SeriousWarning
from ....core.formatting import format_list
from ....core.numerics.gross_values import find_gross_values
from ...framework.field_names import ENCODING_REMEDY
from ...framework.reporter import Reporter
from .missing_codes import (
    MissingValueOptions,
    ValueCounts,
    describe_codes,
    find_codes,
    find_codes_by_column,
    find_extreme_codes,
    format_code,
    match_codes,
)
from .total_rows import find_total_row

MAX_NAMED_FIELD_COUNT = 3  # of one variable; a code in more of them is counted once


def mask_missing_codes(
    values: Mapping[str, FloatArray],
    reference_values: Mapping[str, FloatArray],
    options: MissingValueOptions,
    reporter: Reporter,
    label: str,
    *,
    pool_fields: bool = False,
) -> None:
    """Replace missing-value codes by NaN in place, and name those that were detected.

    Args:
        values: The fields by name.
        reference_values: Screened values of the same fields in another layer, which show their true range.
        options: The user's own codes, and whether to detect others.
        reporter: Gets the warning.
        label: The layer as messages name it.
        pool_fields: The fields are one variable, so a code is judged against all their values.
    """
    if options.numbers:
        for column in values.values():
            column[match_codes(column, options.numbers)] = np.nan
    if not options.automatic:
        return
    suspects = {name: column for name, column in values.items() if find_extreme_codes(column)}
    if pool_fields and suspects:
        codes_by_field = dict.fromkeys(values, find_codes(ValueCounts.from_values(np.array(list(values.values())))))
    else:
        codes_by_field = find_codes_by_column(
            {
                name: ValueCounts.from_values(np.append(column, reference_values.get(name, [])))
                for name, column in suspects.items()
            }
        )
    counts: dict[str, dict[float, int]] = {}
    for name, codes in codes_by_field.items():
        for code in codes:
            is_code = values[name] == code
            if is_code.any():
                values[name][is_code] = np.nan
                counts.setdefault(f'"{name}"', {})[code] = int(is_code.sum())
    if pool_fields and len(counts) > MAX_NAMED_FIELD_COUNT:
        counts = {f"{len(counts):,} fields": sum(map(Counter, counts.values()), Counter[float]())}
    if counts:
        reporter.warn(SeriousWarning(describe_codes(counts, "feature", label)))


def warn_gross_values(
    values: Mapping[str, FloatArray],
    reference_values: Mapping[str, FloatArray],
    ids: IntArray,
    reporter: Reporter,
    label: str,
    *,
    pool_fields: bool = False,
) -> None:
    """Name the gross values among the features `ids`, judged by field or, with `pool_fields`, all together.

    The other arguments are those of `mask_missing_codes`.
    """
    findings = []
    if pool_fields:
        field_indices, rows = np.divmod(find_gross_values(np.concatenate(list(values.values()))), len(ids))
    for field_index, (name, column) in enumerate(values.items()):
        raise_if_cancelled()
        if pool_fields:
            indices = rows[field_indices == field_index]
        else:
            indices = find_gross_values(np.append(column, reference_values.get(name, [])))
        indices = indices[indices < len(column)]
        if len(indices):
            cells = (f"{format_code(float(column[i]))} in feature {ids[i]}" for i in indices)
            findings.append(f'"{name}" is {format_list(cells, max_items=20, quote=False)}')
    if findings:
        reporter.warn(
            SeriousWarning(
                f"{label} has values far outside the rest of their field, which can dominate the result: "
                f"{format_list(findings, max_items=5, quote=False)}. Check them; if one stands for "
                "missing data, list it in MISSING_VALUES."
            )
        )


def check_no_total_row(
    values: Mapping[str, FloatArray], ids: IntArray, usable_ids: IntArray, label: str, *, is_table: bool
) -> None:
    """Refuse a row of sums among the fields `values` of the features `ids`, which would pass for a huge observation.

    The sums include incomplete rows, but only a row in `usable_ids` is refused.
    `label` names the layer, and `is_table` says that it has no geometry.
    """
    index = find_total_row(values.values(), is_table=is_table)
    if index is not None and ids[index] in usable_ids:
        raise InputError(
            f"One row of {label}, feature {ids[index]}, is the total of the other rows. Delete it, or select the "
            "other rows."
        )


def check_text_encoding(
    mojibake_examples: Mapping[str, str], label_fields: Sequence[str], reporter: Reporter, label: str
) -> None:
    """Refuse wrongly decoded text in a field that identifies rows, since distinct texts may have become equal.

    Args:
        mojibake_examples: For each field that holds U+FFFD, one such text.
        label_fields: The fields that serve as an ID, group, category or time. Others get a warning.
        reporter: Gets that warning.
        label: The layer as messages name it.
    """
    for name in label_fields:
        if name in mojibake_examples:
            raise InputError(
                f'The field "{name}" of {label} was read in the wrong encoding, as in "{mojibake_examples[name]}", so '
                f"different texts can look equal. {ENCODING_REMEDY}"
            )
    if mojibake_examples:
        reporter.warn(
            f"Text in {format_list(mojibake_examples)} of {label} was read in the wrong encoding, as in "
            f'"{next(iter(mojibake_examples.values()))}", and is copied so. {ENCODING_REMEDY}'
        )
