"""What the calendar alone says of a time: its season, its time of day, and a linear trend."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..errors import InputError, SeriousWarning
from ..formatting import format_list
from .eof_imputation import compute_site_means
from .time_axis import TimeAxis

ANOMALY_CHOICES = ("auto", "mean", "seasonal")
SECONDS_PER_DAY = 86_400
SECONDS_PER_YEAR = 365.2425 * SECONDS_PER_DAY
MAX_RELATIVE_STEP = 0.8  # of a cycle's period; with longer steps there is one time per cycle
PERIOD_TOLERANCE = 0.02  # two calendar years can be a little shorter than two mean years
MAX_HARMONIC_COUNT = 4
TIMES_PER_HARMONIC = 6
MIN_YEAR = 1_000
MIN_INFERRED_MONTH_COUNT = 24
MIN_INFERRED_CYCLE_FRACTION = 0.5  # of the detrended variance; red noise in a short record has about half as much


@dataclass(frozen=True, eq=False)
class CalendarTerms:
    """The terms of a climatology besides its mean. Each is centred on the times that it was chosen for."""

    times: TimeAxis
    months: tuple[int, ...] = ()  # from 0; the calendar months that have a mean of their own
    annual_harmonic_count: int = 0
    diurnal_harmonic_count: int = 0
    has_trend: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def from_times(
        cls, times: TimeAxis | Sequence[str] | None, n: int, *, anomalies: str, detrend: bool, min_cycle_count: int
    ) -> CalendarTerms:
        """Choose the terms: a mean per calendar month for monthly data, and harmonics for other steps.

        Args:
            times: The times or their labels, in chronological order. None stands for even steps without dates.
            n: Their number.
            anomalies: One of `ANOMALY_CHOICES`. "auto" is seasonal where the dates allow it.
            detrend: Add a linear trend.
            min_cycle_count: The number of years, or days, from which "auto" estimates their cycle.

        Raises:
            InputError: If `times` do not match `n`, or allow no seasonal cycle although `anomalies` asks for one.
        """
        if anomalies not in ANOMALY_CHOICES:
            raise InputError(f'ANOMALIES must be one of {format_list(ANOMALY_CHOICES)}, not "{anomalies}".')
        axis = resolve_time_axis(times, n)
        steps = np.diff(axis.positions)
        if (steps < 0).any():
            raise InputError("times must be in chronological order. Sort them, and the rows of the values.")
        if anomalies == "mean" or not (axis.has_dates or anomalies == "seasonal"):
            return cls(axis, has_trend=detrend)

        step = float(np.median(steps)) if axis.has_dates else np.inf
        duration = (np.ptp(axis.positions) + step) * (1 + PERIOD_TOLERANCE)
        cycle_count = min_cycle_count if anomalies == "auto" else 1
        has_seasons = step < MAX_RELATIVE_STEP * SECONDS_PER_YEAR
        is_annual = has_seasons and duration >= cycle_count * SECONDS_PER_YEAR
        is_diurnal = step < MAX_RELATIVE_STEP * SECONDS_PER_DAY and duration >= cycle_count * SECONDS_PER_DAY
        if anomalies == "seasonal" and not (is_annual or is_diurnal):
            raise InputError(
                "ANOMALIES=seasonal needs dates such as 2024-07, several in a year and over at least a year, but the "
                f"times are {format_list(axis.labels, max_items=3)}. Set it to auto."
            )
        months, month_counts = np.unique(axis.month_numbers % 12, return_counts=True)
        uses_months = is_annual and axis.is_monthly and np.median(month_counts) > 1
        harmonic_count = int(np.clip(n // TIMES_PER_HARMONIC, 1, MAX_HARMONIC_COUNT))
        notes = []
        if has_seasons and not is_annual and duration > SECONDS_PER_YEAR / 4:
            notes.append(
                SeriousWarning(
                    "The record is too short to tell the seasonal cycle from other variation, so the cycle stays in "
                    "the result and may dominate it."
                )
            )
        return cls(
            times=axis,
            months=tuple(months.tolist()) if uses_months else (),
            annual_harmonic_count=harmonic_count if is_annual and not uses_months else 0,
            diurnal_harmonic_count=harmonic_count if is_diurnal else 0,
            has_trend=detrend,
            notes=tuple(notes),
        )

    def describe_terms(self) -> str:
        """Return what each site's climatology consists of, as in "mean for each calendar month and linear trend"."""
        parts = ["mean for each calendar month" if self.months else "mean"]
        if self.annual_harmonic_count:
            parts.append("seasonal cycle")
        if self.diurnal_harmonic_count:
            parts.append("daily cycle")
        if self.has_trend:
            parts.append("linear trend")
        return format_list(parts, quote=False)

    def find_covered_times(self, times: TimeAxis) -> BoolArray:
        """Return which of `times` fall in a calendar month for which there is a seasonal cycle."""
        if not (self.months or self.annual_harmonic_count):
            return np.ones(len(times), dtype=bool)
        return np.isin(times.month_numbers % 12, self.times.month_numbers % 12)

    def build_matrix(self) -> FloatArray:
        """Return the terms (n, d) at the times that they were chosen for."""
        return self.build_terms(self.times, len(self.times))

    def build_terms(self, times: TimeAxis | Sequence[str] | None, count: int) -> FloatArray:
        """Return the terms (count, d) at `count` `times`. None continues the steps of a fit that had no times.

        Raises:
            InputError: If the terms depend on times of a kind that `times` are not.
        """
        own_terms = self._evaluate_terms(self.times)
        if not (own_terms.size and count):
            return np.empty((count, own_terms.shape[1]))
        axis = resolve_time_axis(times, count, first_index=len(self.times))
        if (axis.has_dates, axis.has_known_order) != (self.times.has_dates, self.times.has_known_order):
            raise InputError(f'times must be given, in the form of those of the fit, such as "{self.times.labels[0]}".')
        return self._evaluate_terms(axis) - own_terms.mean(axis=0)

    def _evaluate_terms(self, times: TimeAxis) -> FloatArray:
        columns = [np.empty((len(times), 0))]
        if self.months:
            columns.append((times.month_numbers[:, None] % 12 == self.months[1:]).astype(float))
        cycles = ((SECONDS_PER_YEAR, self.annual_harmonic_count), (SECONDS_PER_DAY, self.diurnal_harmonic_count))
        for period, harmonic_count in cycles:
            angles = np.outer(2 * np.pi * (times.positions % period) / period, np.arange(1, harmonic_count + 1))
            columns += [np.cos(angles), np.sin(angles)]
        if self.has_trend:
            columns.append((times.positions[:, None] - self.times.positions[0]) / np.ptp(self.times.positions))
        return np.hstack(columns)


def infer_months(values: FloatArray, times: TimeAxis, *, is_certain: bool) -> TimeAxis:
    """Return numbered `times`, such as bands, as months if they are, and else unchanged.

    Args:
        values: The field (n, p) at `times`, in order. They are months if most of its variance has a period of 12.
        times: Its times. Dates and years are never changed.
        is_certain: The user says that they are months.
    """
    steps = times.positions - times.positions[0]
    if times.has_dates or (steps % 1).any() or times.positions[0] >= MIN_YEAR or len(times) < MIN_INFERRED_MONTH_COUNT:
        return times
    if not is_certain:
        anomalies = np.nan_to_num(values - compute_site_means(values))
        angles = 2 * np.pi * steps / 12
        basis = np.linalg.qr(np.column_stack([np.ones(len(steps)), steps, np.cos(angles), np.sin(angles)]))[0]
        sums = np.sum((basis.T @ anomalies) ** 2, axis=1)
        if sums[2:].sum() <= MIN_INFERRED_CYCLE_FRACTION * (np.vdot(anomalies, anomalies) - sums[:2].sum()):
            return times
    dates = steps.astype(np.int64).astype("datetime64[M]").astype("datetime64[s]")
    return TimeAxis(times.labels, dates.astype(float), has_dates=True)


def resolve_time_axis(times: TimeAxis | Sequence[str] | None, n: int, first_index: int = 0) -> TimeAxis:
    """Return `n` `times` as an axis. None gives even steps from `first_index`.

    Raises:
        InputError: If there are not `n` times.
    """
    if times is None:
        times = [str(index) for index in range(first_index, first_index + n)]
        return TimeAxis(times, np.array(times, dtype=float), has_known_order=False)
    if len(times) != n:
        raise InputError(f"times has {len(times)} labels for {n} rows of values. Give one for each.")
    return times if isinstance(times, TimeAxis) else TimeAxis.from_labels([str(label) for label in times])
