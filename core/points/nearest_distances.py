"""The nearest neighbour function G and the empty space function F, by Kaplan-Meier (Baddeley and Gill 1997)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from ..spatial.pair_blocks import pad_distance
from .rejection_sampler import RejectionSampler
from .results import RipleyKResult
from .window import Window

PROBE_POINT_COUNT = 20_000  # gives F a standard error of about 0.004


@dataclass(frozen=True, eq=False)
class NearestDistanceCurves:
    """The probabilities (steps,) that the nearest target is within r. They ignore any intensity."""

    G: FloatArray  # from a centre
    F: FloatArray  # from a random location
    csr_probability: FloatArray  # both, under complete spatial randomness


def estimate_nearest_distance_curves(result: RipleyKResult) -> NearestDistanceCurves:
    """Return G and F of the pattern of `result`, at its distances. The boundary censors the distances."""
    window = result.window
    pattern = result.pattern
    targets = window.space.embed(pattern.coords[pattern.target_weights > 0])
    tree = cKDTree(targets, balanced_tree=False)
    r = np.array([pad_distance(distance, float(np.abs(targets).max())) for distance in result.r])

    def estimate_distribution(coords: FloatArray, neighbour_rank: int) -> FloatArray:
        raise_if_cancelled()
        chords, _ = tree.query(window.space.embed(coords), [neighbour_rank])
        return _estimate_censored_distribution(coords, window.space.convert_chord_to_arc(chords[:, 0]), window, r)

    probes = RejectionSampler(window, result.events.projection).draw_points(PROBE_POINT_COUNT, np.random.default_rng(0))
    is_own_target = pattern.is_centre is None
    return NearestDistanceCurves(
        G=estimate_distribution(pattern.coords[pattern.centre_indices], 2 if is_own_target else 1),
        F=estimate_distribution(probes, 1),
        csr_probability=-np.expm1(-len(targets) / window.area * result.csr_K),
    )


def _estimate_censored_distribution(
    coords: FloatArray, distances: FloatArray, window: Window, r: FloatArray
) -> FloatArray:
    """Return the product-limit estimate at `r` from the `distances` measured at `coords`."""
    limits = np.minimum(distances, r[-1])
    is_near = window.bound_boundary_distances(window.space.embed(coords), limits.max()) <= limits
    boundary_distances = np.full(len(coords), np.inf)
    boundary_distances[is_near] = window.compute_boundary_distances(coords[is_near], limits[is_near].max(initial=0.0))
    boundary_distances += 2 * window.tolerance  # at a tie, the distance is observed
    times = np.minimum(distances, boundary_distances)
    order = np.argsort(times)
    hazards = (distances <= boundary_distances)[order] / np.arange(len(times), 0, -1)
    survival = np.append(1.0, np.cumprod(1 - hazards))
    return 1 - survival[times[order].searchsorted(r, side="right")]
