"""Detection of a row that holds the sums of the other rows."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ....core.arrays import FloatArray

TOTAL_TOLERANCE = 1e-4  # relative, for sums of rounded figures
MIN_SUMMAND_COUNT = 3
MIN_SINGLE_TOTAL = 100  # small counts equal the sum of the others by chance


def find_total_row(columns: Collection[FloatArray], *, is_table: bool) -> int | None:
    """Return the index of a row that is the sum of all others, or None.

    Args:
        columns: The fields (n,). Some may be rates, which do not add up.
        is_table: The rows come from a table without geometry, where one field suffices at the first or last row.
    """
    matches: dict[int, list[float]] = {}
    for column in columns:
        magnitudes = np.abs(np.nan_to_num(column))
        index = int(magnitudes.argmax())
        total = float(column[index])
        is_sum = abs(np.nansum(column) - 2 * total) < TOTAL_TOLERANCE * abs(total)
        if is_sum and np.count_nonzero(magnitudes) > MIN_SUMMAND_COUNT:
            matches.setdefault(index, []).append(total)
    for index, totals in matches.items():
        is_outer_row = index in (0, len(next(iter(columns))) - 1)
        is_distinctive = abs(totals[0]) >= MIN_SINGLE_TOTAL or not totals[0].is_integer()
        if len(totals) > 1 or (is_table and is_outer_row and is_distinctive):
            return index
    return None
