"""A time field's texts as numbers in the order of time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.arrays import FloatArray
from ...core.dates import DATE_REMEDY, find_date_readings, find_first_mismatch, has_same_order, is_date_text
from ...core.errors import InputError
from .number_parsing import is_number_text, parse_numbers


def parse_times(name: str, texts: Sequence[str], ids: Sequence[int], mark: str | None) -> FloatArray:
    """Return a field of numbers as they are, and one of dates as seconds since 1970.

    Args:
        name: The field.
        texts: Its values (n,). Dates must all be written one way.
        ids: The features' ids (n,), for messages.
        mark: The decimal mark: "point", "comma" or "auto". None accepts dates only.

    Raises:
        InputError: If a text is neither a number nor a date, or the texts can be read in two ways.
    """
    distinct_array, first_rows, text_indices = np.unique(texts, return_index=True, return_inverse=True)
    distinct_texts = distinct_array.tolist()
    readings = [reading[text_indices] for reading in find_date_readings(distinct_texts)]
    if mark and all(map(is_number_text, distinct_texts)) and not (readings and has_zero_padding(distinct_texts)):
        numbers = parse_numbers({name: texts}, ids, mark)[name]
        readings = [numbers, *(reading for reading in readings if not has_same_order(reading, numbers))]
    if not readings:
        if mark and is_number_text(texts[0]) and not is_date_text(texts[0]):
            return parse_numbers({name: texts}, ids, mark)[name]
        rows = np.sort(first_rows)
        row = rows[find_first_mismatch([texts[row] for row in rows])]
        raise InputError(
            f'The field "{name}" holds "{texts[row]}" in feature {ids[row]}, which cannot be read as a date like the '
            f"others. {DATE_REMEDY}"
        )
    if len(readings) > 1:
        row = int(np.argmax(readings[0] != readings[1]))
        raise InputError(
            f'The field "{name}" holds dates such as "{texts[row]}" in feature {ids[row]}, which are ambiguous: day, '
            f"month and year can be read in several ways. {DATE_REMEDY}"
        )
    return readings[0]


def has_zero_padding(texts: Sequence[str]) -> bool:
    """Return whether one of `texts` has a leading zero, which marks 02.2019 as a date and not a number."""
    return any(text[:1] == "0" and text[1:2].isdecimal() for text in texts)
