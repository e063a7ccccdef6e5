"""The times of a space-time field: their labels, positions and dates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray, IntArray
from ..dates import DATE_REMEDY, find_date_readings, has_same_order
from ..errors import InputError
from ..formatting import format_list
from .time_labels import extract_time_keys

MIN_REGULAR_TIME_COUNT = 6  # fewer dates can be evenly spaced by chance
MAX_IRREGULARITY = 0.1  # allows for the months' lengths, and for a few missing times
NUMBER_PATTERN = re.compile(r"-?(?!0[0-9]+\.)[0-9]+([.,][0-9]+)?")  # 02.2019 is no number


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """n times, in any order."""

    labels: list[str]
    positions: FloatArray  # (n,) seconds since 1970 for dates; else the labels' numbers, or else their indices
    has_dates: bool = False
    has_known_order: bool = True  # False if the positions are only indices

    @classmethod
    def from_labels(cls, labels: Sequence[str], *, is_sequence: bool = True) -> TimeAxis:
        """Read labels as dates or numbers, without any name that they share, as in sst_1998_01.

        Of several readings, an evenly spaced series is taken: 1/2/19 may be in February if all are monthly.

        Args:
            labels: Distinct labels (n,).
            is_sequence: They come in a stored order, as fields or bands do, which may also settle the reading.

        Raises:
            InputError: If the order of the times is ambiguous.
        """
        labels = list(labels)
        for texts in (labels, extract_time_keys(labels), _strip_common_words(labels)):
            readings = [(seconds, True) for seconds in find_date_readings(texts)]
            if all(map(NUMBER_PATTERN.fullmatch, texts)):
                readings.append((np.array([float(text.replace(",", ".")) for text in texts]), False))
            if readings:
                return cls(labels, *_select_reading(readings, labels, is_sequence=is_sequence))
        return cls(labels, np.arange(len(labels), dtype=float), has_known_order=False)

    @classmethod
    def from_iso_labels(cls, labels: Sequence[str]) -> TimeAxis:
        """Read the `labels` of `format_cf_times`. A day that only its calendar has becomes the month's last."""
        if all(len(label) == len("YYYY") for label in labels):
            return cls(list(labels), np.array(labels, dtype=float))
        months = np.array([label[:7] for label in labels], dtype="datetime64[M]")
        day_offsets = np.array([int(label[8:10] or 1) - 1 for label in labels], dtype="timedelta64[D]")
        days = np.minimum(months + day_offsets, months + np.timedelta64(1, "M") - np.timedelta64(1, "D"))
        dates = np.array([f"{day}{label[10:]}" for day, label in zip(days, labels, strict=True)], dtype="datetime64[s]")
        return cls(list(labels), dates.astype(float), has_dates=True)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def dates(self) -> NDArray[np.datetime64]:
        """The dates (n,), which are meaningful only with `has_dates`."""
        return self.positions.astype(np.int64).astype("datetime64[s]")

    @property
    def month_numbers(self) -> IntArray:
        """The months (n,) since January 1970."""
        return self.dates.astype("datetime64[M]").astype(np.int64)

    @property
    def is_monthly(self) -> bool:
        """Whether these are dates, at most one in each month."""
        return self.has_dates and len(np.unique(self.month_numbers)) == len(self)

    def compute_order(self) -> IntArray:
        """Return the indices (n,) that sort the times."""
        return np.argsort(self.positions, kind="stable")

    def select_times(self, indices: IntArray | Sequence[int]) -> TimeAxis:
        """Return the times with `indices`, in that order."""
        labels = [self.labels[index] for index in indices]
        return TimeAxis(labels, self.positions[list(indices)], self.has_dates, self.has_known_order)


def _strip_common_words(labels: list[str]) -> list[str]:
    """Return `labels` without the leading words that all share, as in rain_Jan_2001."""
    parts = [re.split("[_ ]", label, maxsplit=1) for label in labels]
    if all(len(part) == 2 and part[0] == parts[0][0] for part in parts):
        return _strip_common_words([part[1] for part in parts])
    return labels


def _select_reading(
    readings: list[tuple[FloatArray, bool]], labels: list[str], *, is_sequence: bool
) -> tuple[FloatArray, bool]:
    """Return the most regular of `readings` (positions, and whether they are dates), if that settles the order."""
    if len(readings) == 1:
        return readings[0]
    readings = sorted(readings, key=lambda reading: max(_compute_irregularity(reading[0]), MAX_IRREGULARITY))
    regular = [reading for reading in readings if _compute_irregularity(reading[0]) <= MAX_IRREGULARITY]
    ascending = [reading for reading in readings if is_sequence and (np.diff(reading[0]) > 0).all()]
    for candidates in (regular if len(labels) >= MIN_REGULAR_TIME_COUNT else [], ascending, readings):
        if candidates and all(has_same_order(candidates[0][0], positions) for positions, _ in candidates):
            return candidates[0]
    raise InputError(
        f"The order of the times {format_list(labels, max_items=4)} is ambiguous: day, month and year can be read in "
        f"several ways. {DATE_REMEDY}"
    )


def _compute_irregularity(positions: FloatArray) -> float:
    """Return how far the mean step is from the median step, relative to the larger."""
    steps = np.diff(np.sort(positions))
    if not len(steps) or not steps.all():
        return 1.0
    return float(abs(steps.mean() - np.median(steps)) / max(steps.mean(), np.median(steps)))
