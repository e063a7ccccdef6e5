"""A tree code (Barnes and Hut 1986) for polynomial kernels with many neighbours.

The locations are bisected recursively. At each node, the data points inside the kernels of all its locations join the
far-field expansion, and those outside all of them are discarded. The remainder, the near field, is an annulus about
the kernel's boundary. Only it is summed pair by pair, and it holds about the square root of the neighbour count.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import BoolArray, FloatArray, IntArray
from ...cancellation import raise_if_cancelled
from ...spatial.neighbour_search import (
    MAX_BLOCK_PAIRS,
    RADIUS_SAFETY_FACTOR,
    CandidateBlock,
    KdTreeLeaf,
    NeighbourIndex,
)
from .far_field import MAX_CHORD_RATIO, FarFieldExpansion

MAX_BLOCK_LOCATIONS = 1024
BISECTION_OVERHEAD_PAIRS = 300_000  # the fixed cost of one more bisection, in units of one pair's cost
CANDIDATE_OVERHEAD_PAIRS = 48  # the cost of each candidate in one more bisection, in the same units
# Kernel radius over the locations' radius. Below it, the polynomial is large at its box's corners and loses digits.
MIN_RADIUS_RATIO = 4


@dataclass(frozen=True)
class _Sources:
    """The data points as seen from a node of the tree."""

    rows: IntArray  # (c,) of the near field
    points: FloatArray  # (d, c) of the near field, embedded
    far_field: FarFieldExpansion | None = None
    far_field_count: int = 0


@dataclass(frozen=True)
class _Classification:
    """The position of c data points relative to the kernels of a box of locations."""

    kernel_radius: float  # at the box's centre, as a chord
    is_inside_all: BoolArray  # (c,) certainly inside every kernel
    is_candidate: BoolArray  # (c,) possibly inside some kernel


@dataclass(frozen=True)
class NearFieldPartition:
    """Divides each location's neighbours into a near field and a far field."""

    neighbour_index: NeighbourIndex
    rank: int  # of the neighbour at the kernel's boundary; 0 for a fixed bandwidth
    min_radius: float  # of the kernel
    table: FloatArray  # (n, q) the values to sum
    degree: int  # of the weights, as a polynomial in the coordinates

    def iterate_blocks(self, locations: FloatArray) -> Iterator[tuple[CandidateBlock, FarFieldExpansion | None]]:
        """Yield near and far fields that cover embedded `locations` (m, d). Each block's rows index `locations`."""
        sources = _Sources(np.arange(len(self.neighbour_index)), self.neighbour_index.transposed_points)
        return self._traverse_node(np.arange(len(locations)), locations, sources)

    def _traverse_node(
        self, location_indices: IntArray, locations: FloatArray, sources: _Sources
    ) -> Iterator[tuple[CandidateBlock, FarFieldExpansion | None]]:
        """Yield the blocks below the node of `locations`, given its parent's `sources`."""
        raise_if_cancelled()
        lower = locations.min(axis=0)
        upper = locations.max(axis=0)
        half_widths = (upper - lower) / 2
        sources = self._reduce_near_field(sources, (lower + upper) / 2, half_widths)

        m = len(locations)
        candidate_count = len(sources.rows)
        is_split_cheaper = (m - CANDIDATE_OVERHEAD_PAIRS) * candidate_count > BISECTION_OVERHEAD_PAIRS
        is_too_large = m > MAX_BLOCK_LOCATIONS or m * candidate_count > MAX_BLOCK_PAIRS
        if m > 1 and (is_split_cheaper or is_too_large):
            order = np.argpartition(locations[:, half_widths.argmax()], m // 2)
            for half in (order[: m // 2], order[m // 2 :]):
                yield from self._traverse_node(location_indices[half], locations[half], sources)
        else:
            yield self._build_block(location_indices, locations, sources), sources.far_field

    def _reduce_near_field(self, sources: _Sources, centre: FloatArray, half_widths: FloatArray) -> _Sources:
        """Return the `sources` of the locations in the box with `centre` (d,) and `half_widths` (d,)."""
        points = sources.points
        classes = self._classify_points(points - centre[:, None], half_widths, self.rank - sources.far_field_count)
        far_field = sources.far_field or self._create_far_field(points, classes, centre, half_widths)
        far_field_count = sources.far_field_count
        is_near = classes.is_candidate
        if far_field is not None:
            far_indices = np.flatnonzero(classes.is_inside_all)
            far_points = points.take(far_indices, axis=1)
            far_field = far_field.add_points(far_points, sources.rows.take(far_indices), self.table)
            far_field_count += len(far_indices)
            is_near = is_near & ~classes.is_inside_all
        near_indices = np.flatnonzero(is_near)
        return _Sources(sources.rows.take(near_indices), points.take(near_indices, axis=1), far_field, far_field_count)

    def _create_far_field(
        self, points: FloatArray, classes: _Classification, centre: FloatArray, half_widths: FloatArray
    ) -> FarFieldExpansion | None:
        """Return an empty expansion for the box, or None if it would be useless or inaccurate."""
        space = self.neighbour_index.space
        box_radius = float(np.linalg.norm(half_widths))
        if classes.kernel_radius <= MIN_RADIUS_RATIO * box_radius or not classes.is_inside_all.any():
            return None
        candidate_points = points.compress(classes.is_candidate, axis=1)
        if space.radius is not None:
            max_chord = np.linalg.norm(candidate_points - centre[:, None], axis=0).max() + box_radius
            if max_chord >= MAX_CHORD_RATIO * space.radius:
                return None
        return FarFieldExpansion.from_bounds(space, centre, candidate_points, self.degree, self.table.shape[1])

    def _classify_points(self, offsets: FloatArray, half_widths: FloatArray, rank: int) -> _Classification:
        """Classify the points at `offsets` (d, c) from a box's centre, among which the boundary has `rank`."""
        squared_chords = np.einsum("dc,dc->c", offsets, offsets)
        box_radius = float(np.linalg.norm(half_widths))
        min_chord = self.neighbour_index.space.convert_arc_to_chord(self.min_radius)
        if not self.rank:
            return _Classification(
                kernel_radius=min_chord,
                is_inside_all=squared_chords < max(min_chord / RADIUS_SAFETY_FACTOR - box_radius, 0) ** 2,
                is_candidate=squared_chords <= (min_chord * RADIUS_SAFETY_FACTOR + box_radius) ** 2,
            )

        # First the triangle inequality.
        kernel_radius = float(np.partition(squared_chords, rank - 1)[rank - 1]) ** 0.5
        inner_radius = max(kernel_radius / RADIUS_SAFETY_FACTOR - 2 * box_radius, 0)
        outer_radius = (max(kernel_radius + box_radius, min_chord) + box_radius) * RADIUS_SAFETY_FACTOR
        is_inside_all = squared_chords < inner_radius**2
        is_candidate = squared_chords <= outer_radius**2

        # Then a tighter bound. A displacement from the centre changes each squared distance linearly. The part of
        # that change that is common to all points does not affect their ranks, and dominates if the annulus is an arc.
        is_in_annulus = is_candidate & ~is_inside_all
        mean_offset = offsets @ is_in_annulus / np.count_nonzero(is_in_annulus)
        max_changes = 2 * half_widths @ np.abs(offsets - mean_offset[:, None])
        lower_bounds = squared_chords - max_changes
        upper_bounds = squared_chords + max_changes
        margin = (RADIUS_SAFETY_FACTOR - 1) * outer_radius**2 + min_chord**2
        is_inside_all |= upper_bounds < np.partition(lower_bounds, rank - 1)[rank - 1] - margin
        is_candidate &= lower_bounds <= np.partition(upper_bounds, rank - 1)[rank - 1] + margin
        return _Classification(kernel_radius, is_inside_all, is_candidate)

    def _build_block(self, location_indices: IntArray, locations: FloatArray, sources: _Sources) -> CandidateBlock:
        """Return the block of `locations` whose candidates are the near field of `sources`."""
        space = self.neighbour_index.space
        leaf = KdTreeLeaf.from_points(location_indices, locations, space)
        points = np.ascontiguousarray(sources.points.T)
        centre_distances = space.compute_distances(leaf.centre, points)[0]
        order = np.argsort(centre_distances)
        return CandidateBlock(
            leaf=leaf,
            candidates=sources.rows[order],
            candidate_points=points.take(order, axis=0),
            centre_distances=centre_distances[order],
            space=space,
            rank_offset=sources.far_field_count,
        )
