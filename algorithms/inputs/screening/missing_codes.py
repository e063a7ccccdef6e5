"""Missing-value codes such as -9999, in fields and raster bands.

A value is a code if it is conventional, lies far outside the other values, and would be an improbable coincidence as
a measurement. No one of the three suffices: 999 can be a price, and a clean lognormal field has distant extremes.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ....core.arrays import BoolArray, FloatArray, IntArray
from ....core.formatting import format_count, format_list

if TYPE_CHECKING:  # so that the calibration studies run without QGIS
    from ...framework.arguments import Arguments

# Runs of nines, and the repeated negative digits of statistical offices (-8, -7777, -666666666).
_CODE_PATTERN = re.compile(r"-?99+(\.9+)?|-9\.9+(e\+\d+)?|-(\d)\3*|-6999|-?1e\+20")
_INTEGER_FILL_VALUES = frozenset(
    float(value)
    for bits in (8, 16, 32, 64)
    for value in (-(2 ** (bits - 1)), 1 - 2 ** (bits - 1), 2 ** (bits - 1) - 1, 2**bits - 1)
) | {-999_000_000.0}  # the last is that of GrADS
MIN_FLOAT_FILL_VALUE = 1e30  # the limits of float types, and NetCDF's 9.97e36, lie beyond this
# A code may end a series that gives the reason, as surveys' 97, 98, 99 and MODIS's 249 to 255 do.
MIN_SERIES_CODE = 99
MAX_SERIES_LENGTH = 7
MIN_GAP_TO_RANGE_RATIO = 0.5
PARETO_INDEX = 2  # of the tail under which a gap is judged
MIN_GAP_STEPS = 8  # in units of the field's resolution, so that floor -1 beside floor 0 is data
MAX_COINCIDENCE_PROBABILITY = 2e-4


@dataclass(frozen=True)
class MissingValueOptions:
    """The parameter MISSING_VALUES."""

    automatic: bool = True  # detect conventional codes
    numbers: tuple[float, ...] = ()  # always missing
    tokens: frozenset[str] = frozenset()  # always missing in text fields; lower case

    @classmethod
    def from_arguments(cls, arguments: Arguments) -> MissingValueOptions:
        """Parse MISSING_VALUES of `arguments`. Items are separated by semicolons or, without any, by commas."""
        text = arguments.get_string("MISSING_VALUES").lower()
        has_semicolons = ";" in text
        numbers = []
        tokens = set()
        for item in text.split(";" if has_semicolons else ","):
            try:
                numbers += [float(word.replace(",", ".")) for word in item.replace("\u2212", "-").split()]
            except ValueError:
                tokens.add(item.strip())
        return cls(automatic="none" not in tokens, numbers=tuple(numbers), tokens=frozenset(tokens - {"none"}))


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """A field's distinct finite values in ascending order. Those far from both extremes may be omitted."""

    values: FloatArray
    counts: IntArray

    @classmethod
    def from_values(cls, values: FloatArray) -> ValueCounts:
        """Count the finite ones among `values`, of any shape."""
        distinct_values, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        return cls(distinct_values.astype(float), counts)


def format_code(value: float) -> str:
    """Return `value` as it was typed, although single precision may have stored -999.9 as -999.9000244."""
    is_exact_integer = abs(value) < 2**53 and value == int(value)
    if not is_exact_integer and abs(value) <= float(np.finfo(np.float32).max) and float(np.float32(value)) == value:
        value = float(str(np.float32(value)))
    return f"{value:.15g}"


def is_conventional_code(value: float) -> bool:
    """Return whether `value` is one that software or statistical offices write for missing data."""
    if not np.isfinite(value):
        return False
    if value in _INTEGER_FILL_VALUES or abs(value) >= MIN_FLOAT_FILL_VALUE:
        return True
    return _CODE_PATTERN.fullmatch(format_code(value)) is not None


def find_extreme_codes(values: FloatArray) -> list[float]:
    """Return those of the minimum and maximum of `values` that are conventional codes: the cheap first test."""
    if not values.size:
        return []
    extremes = (float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None)))
    return [value for value in extremes if is_conventional_code(value)]


def find_codes(distribution: ValueCounts) -> dict[float, int]:
    """Return the missing-value codes in `distribution`, with their counts."""
    values = distribution.values
    start = 0
    stop = len(values)
    while start < stop and values[start] < 0 and _is_candidate(values[start], values[:start]):
        start += 1
    while start < stop and _is_candidate(values[stop - 1], values[stop:]):
        stop -= 1
    if stop - start < 2:  # nothing to compare with, as in a mask of 0 and 255
        is_fill = np.abs(values) >= MIN_FLOAT_FILL_VALUE
        return dict(zip(values[is_fill].tolist(), distribution.counts[is_fill].tolist(), strict=True))
    # From the inside outwards, since a candidate that is data widens the range against which the next is judged.
    while start > 0 and not _is_code(distribution, start - 1, slice(start, stop)):
        start -= 1
    while stop < len(values) and not _is_code(distribution, stop, slice(start, stop)):
        stop += 1
    return {float(values[i]): int(distribution.counts[i]) for i in (*range(start), *range(stop, len(values)))}


def find_codes_by_column[Key](distributions: Mapping[Key, ValueCounts]) -> dict[Key, dict[float, int]]:
    """Return `find_codes` of each of `distributions` that has any. A column may hold nothing but others' codes."""
    codes = {key: find_codes(distribution) for key, distribution in distributions.items()}
    known_codes = {code for column_codes in codes.values() for code in column_codes}
    for key, distribution in distributions.items():
        if len(distribution.values) <= len(known_codes) and known_codes.issuperset(distribution.values.tolist()):
            codes[key] = dict(zip(distribution.values.tolist(), distribution.counts.tolist(), strict=True))
    return {key: column_codes for key, column_codes in codes.items() if column_codes}


def match_codes(values: FloatArray, codes: Collection[float]) -> BoolArray:
    """Return where `values` equal one of `codes`, or its rounding to single precision."""
    with np.errstate(over="ignore"):
        return np.isin(values, [*codes, *np.array(list(codes), dtype=np.float32).tolist()])


def describe_codes(codes: Mapping[str, Mapping[float, int]], noun: str, label: str) -> str:
    """Return the warning for `codes` (counts by column and code), counted in `noun`s, of the input `label`."""
    findings = [
        f"{format_code(code)} in {column} ({format_count(count, noun)})"
        for column, counts in codes.items()
        for code, count in counts.items()
    ]
    return (
        f"Treated as missing in {label}: {format_list(findings, quote=False)}. Such a value is a conventional code "
        "for missing data, far outside the other values. If it is a real value, set MISSING_VALUES to none."
    )


def _is_candidate(value: float, outer_candidates: FloatArray) -> bool:
    """Return whether `value` is a conventional code, or in the series of one among `outer_candidates`."""
    if is_conventional_code(value):
        return True
    return any(
        abs(code) >= MIN_SERIES_CODE and abs(code - value) in range(1, MAX_SERIES_LENGTH) and is_conventional_code(code)
        for code in outer_candidates.tolist()
    )


def _is_code(distribution: ValueCounts, index: int, data_slice: slice) -> bool:
    """Return whether the candidate at `index` is a code, given the values at `data_slice`."""
    candidate = float(distribution.values[index])
    data = distribution.values[data_slice]
    data_range = float(data[-1] - data[0])
    gap = max(float(data[0]) - candidate, candidate - float(data[-1]))
    resolution = float(np.diff(data).min())
    if gap < MIN_GAP_STEPS * resolution:
        return False
    gap_probability = np.inf
    if gap >= MIN_GAP_TO_RANGE_RATIO * data_range:
        gap_probability = (data_range / (data_range + gap)) ** PARETO_INDEX
    if candidate < 0 <= data[0]:
        # An otherwise non-negative field, however wide. Under an exponential lower tail, the last gap is as wide as
        # the span of the next k values with probability about 1 / k.
        gap_probability = min(gap_probability, 1 / distribution.counts[data_slice][data <= data[0] + gap].sum())
    match_probability = (resolution / gap) ** int(distribution.counts[index])
    return bool(np.isfinite(gap_probability) and gap_probability * match_probability < MAX_COINCIDENCE_PROBABILITY)
