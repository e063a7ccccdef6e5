"""Screening of raster bands for undeclared NoData: missing-value codes, and a collar of zeros."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ....core.arrays import FloatArray
from ....core.errors import SeriousWarning
from ...framework.reporter import Reporter
from .missing_codes import (
    MAX_SERIES_LENGTH,
    MIN_GAP_STEPS,
    MissingValueOptions,
    ValueCounts,
    describe_codes,
    find_codes_by_column,
    find_extreme_codes,
    match_codes,
)

ALL_BANDS = 0  # in place of a band number
EXTREME_VALUE_COUNT = 64  # distinct values kept from each end of a strip
MAX_PARTIAL_ZERO_RATIO = 0.1  # rain or population is zero in some bands far more often
MIN_COLLAR_GAP_RATIO = 0.1  # for a single band: from zero to the other values, over their range

# Yields all bands as stored, in strips (bands, rows, columns), with NaN at declared NoData.
type RasterScan = Callable[[], Iterator[FloatArray]]


class RasterScreen:
    """Masks undeclared NoData in strips of one raster. The whole raster is scanned only if a strip may hold a code.

    Args:
        options: The user's own codes, and whether to detect others.
        reporter: Gets the warnings.
        label: The raster as messages name it.
        pool_bands: Judge codes against all bands together.
    """

    def __init__(
        self,
        options: MissingValueOptions,
        reporter: Reporter,
        label: str,
        *,
        pool_bands: bool = False,
    ) -> None:
        self.categorical_bands: set[int] = set()
        self._pool_bands = pool_bands
        self._options = options
        self._reporter = reporter
        self._label = label
        self._codes: dict[int, dict[float, int]] | None = None  # by band, once scanned
        self._valid_extremes: set[tuple[int, float]] = set()
        self._has_collar = False

    def detect_collar(self, corner_values: FloatArray, scan: RasterScan) -> None:
        """Decide whether cells that are 0 in every band are NoData, from `corner_values` (bands, 4) and `scan`."""
        if not self._options.automatic or not (corner_values == 0).all(axis=0).any():
            return
        all_zero_count = 0
        partial_zero_count = 0
        for strip in scan():
            is_zero = strip == 0
            count = int(is_zero.all(axis=0).sum())
            all_zero_count += count
            partial_zero_count += int(is_zero.any(axis=0).sum()) - count
        if len(corner_values) > 1:
            self._has_collar = partial_zero_count < MAX_PARTIAL_ZERO_RATIO * all_zero_count
        else:
            self._has_collar = self._is_zero_isolated(scan)
        if self._has_collar:
            self._reporter.warn(
                SeriousWarning(
                    f"Treated as NoData in {self._label}: {all_zero_count:,} cells that are 0 in every band, as in the "
                    "collar around an image. If they are real values, set MISSING_VALUES to none."
                )
            )

    def mask_values(self, strip: FloatArray, bands: Sequence[int], scan: RasterScan) -> None:
        """Set undeclared NoData to NaN in `strip`, which holds `bands` as stored. May `scan`."""
        if self._has_collar:
            np.copyto(strip, np.nan, where=(strip == 0).all(axis=0))
        for image, band in zip(strip, bands, strict=True):
            if self._options.automatic and self._codes is None and self._may_contain_code(image, band):
                self._detect_codes(scan)
            codes = [*self._options.numbers, *(self._codes or {}).get(ALL_BANDS if self._pool_bands else band, ())]
            if codes:
                image[match_codes(image, codes)] = np.nan

    def _may_contain_code(self, image: FloatArray, band: int) -> bool:
        """Return whether `image` may hold a code. An integer with data nearby, as 255 beside 248, is none."""
        for value in find_extreme_codes(image):
            if (band, value) in self._valid_extremes:
                continue
            nearby_values = [value - MAX_SERIES_LENGTH, value + MAX_SERIES_LENGTH]
            if abs(value) > np.iinfo(np.uint16).max or not np.isin(image, nearby_values).any():
                return True
            self._valid_extremes.add((band, value))
        return False

    def _detect_codes(self, scan: RasterScan) -> None:
        codes_by_band = find_codes_by_column(self._count_extreme_values(scan))
        self._codes = {band: codes for band, codes in codes_by_band.items() if band not in self.categorical_bands}
        if self._codes:
            counts = {
                "its bands" if band == ALL_BANDS else f"band {band}": codes for band, codes in self._codes.items()
            }
            self._reporter.warn(SeriousWarning(describe_codes(counts, "cell", self._label)))

    def _is_zero_isolated(self, scan: RasterScan) -> bool:
        """Return whether the other values of the only band stay clear of zero, as elevations inland do."""
        (distribution,) = self._count_extreme_values(scan).values()
        values = distribution.values
        if len(values) < 3 or values[0] != 0:
            return False
        resolution = np.diff(values[1:]).min()
        return bool(values[1] >= max(MIN_COLLAR_GAP_RATIO * np.ptp(values[1:]), MIN_GAP_STEPS * resolution))

    def _count_extreme_values(self, scan: RasterScan) -> dict[int, ValueCounts]:
        """Return each band's lowest and highest values, with their counts."""
        parts: dict[int, list[FloatArray]] = {}
        for strip in scan():
            if self._has_collar:
                np.copyto(strip, np.nan, where=(strip == 0).all(axis=0))
            for band, image in enumerate(strip, start=1):
                distribution = ValueCounts.from_values(image)
                is_extreme = np.ones(len(distribution.values), dtype=bool)
                is_extreme[EXTREME_VALUE_COUNT:-EXTREME_VALUE_COUNT] = False
                key = ALL_BANDS if self._pool_bands else band
                parts.setdefault(key, []).append(np.array([distribution.values, distribution.counts])[:, is_extreme])
        distributions = {}
        for band, band_parts in parts.items():
            all_values, all_counts = np.concatenate(band_parts, axis=1)
            values, value_indices = np.unique(all_values, return_inverse=True)
            distributions[band] = ValueCounts(values, np.bincount(value_indices, all_counts).astype(np.int64))
        return distributions
