"""The results of Ripley's K, and Besag's (1977) transformation L."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import FloatArray
from ..progress import Progress, ignore_progress
from ..space import Space
from .envelope import TIE_TOLERANCE, Envelope
from .estimator import KEstimator
from .events import EventSelection
from .pattern import PointPattern
from .translation_correction import TranslationCorrection
from .window import Window


def convert_k_to_l(K: FloatArray) -> FloatArray:
    """Return L, the radius of the disc whose area is `K`."""
    return np.sqrt(K / np.pi)


def compute_csr_l(r: FloatArray, space: Space) -> FloatArray:
    """Return L at `r` under complete spatial randomness (CSR): `r`, or its chord if `space` is a sphere."""
    return np.array([space.convert_arc_to_chord(distance) for distance in r])


@dataclass(frozen=True, eq=False)
class LocalKResult:
    """Local K at one distance. Arrays have one value per input row, which is NaN unless the row is a centre."""

    distance: float
    K: FloatArray
    neighbour_counts: FloatArray
    csr_L: float  # under complete spatial randomness

    @property
    def L(self) -> FloatArray:
        return convert_k_to_l(self.K)

    @property
    def deviation(self) -> FloatArray:
        """L minus its value under complete spatial randomness."""
        return self.L - self.csr_L


@dataclass(frozen=True, eq=False)
class RipleyKResult:
    """Curves (steps,) at the distances `r`, with their test."""

    r: FloatArray
    K: FloatArray  # NaN where the border correction leaves no centre
    g: FloatArray  # the pair correlation function
    kernel_half_width: float  # of g
    envelope: Envelope | None  # of L; None without simulations
    is_random_labelling: bool  # the simulations permute the types, and move no point
    intensity_bandwidth: float | None  # of the kernel, if the intensity was estimated
    events: EventSelection
    pattern: PointPattern
    estimator: KEstimator
    requested_local_distance: float | None
    notes: tuple[str, ...]  # warnings
    remarks: tuple[str, ...] = ()  # facts that cannot change the finding

    @property
    def L(self) -> FloatArray:
        return convert_k_to_l(self.K)

    @property
    def csr_L(self) -> FloatArray:
        """L under complete spatial randomness."""
        return compute_csr_l(self.r, self.window.space)

    @property
    def csr_K(self) -> FloatArray:
        """K under complete spatial randomness."""
        return np.pi * self.csr_L**2

    @property
    def expected_L(self) -> FloatArray:
        """L under the null hypothesis of the simulations, or without any under complete spatial randomness."""
        return self.envelope.expected if self.envelope else self.csr_L

    @property
    def is_inhomogeneous(self) -> bool:
        return self.pattern.inverse_intensity is not None

    @property
    def is_independence_test(self) -> bool:
        """Whether the simulations shift one type against the other."""
        return self.events.types is not None and not self.events.is_same_type and not self.is_random_labelling

    @property
    def window(self) -> Window:
        return self.estimator.window

    @property
    def max_deviation_index(self) -> int:
        """The first index into `r` at which L is farthest from `expected_L`, among any significant distances."""
        deviations = np.nan_to_num(np.abs(self.L - self.expected_L))
        if self.envelope and (is_significant := self.envelope.above | self.envelope.below).any():
            deviations *= is_significant
        return int(np.argmax(deviations >= deviations.max() - TIE_TOLERANCE * self.r[-1]))

    @property
    def local_distance(self) -> float:
        """The distance of local K: as requested, or else that of the maximum deviation."""
        return self.requested_local_distance or float(self.r[self.max_deviation_index])

    def local(self, *, progress: Progress = ignore_progress) -> LocalKResult:
        """Return local K and L (Getis and Franklin 1987) at `local_distance`, and report to `progress`."""
        distance = self.local_distance
        events = self.events
        estimator = self.estimator
        if estimator.translation_correction and distance > self.r[-1]:
            correction = TranslationCorrection(self.window, events.projection, distance)
            estimator = replace(estimator, translation_correction=correction)
        analysed_indices = np.arange(events.event_count)
        if events.is_same_type:
            analysed_indices = analysed_indices[events.is_from_type]
        event_values = np.full((2, events.event_count + 1), np.nan)  # the last column serves the event index -1
        event_values[:, analysed_indices] = estimator.estimate_local_k(self.pattern, distance, progress)
        K, neighbour_counts = event_values[:, events.event_indices]
        return LocalKResult(
            distance=distance,
            K=K,
            neighbour_counts=neighbour_counts,
            csr_L=self.window.space.convert_arc_to_chord(distance),
        )
