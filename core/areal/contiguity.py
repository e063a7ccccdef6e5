"""Queen and rook contiguity, computed from the polygons' geometry.

Vertex hashing decides nearly every pair. If each edge of a polygon has a twin (the same edge, reversed, in another
polygon), nothing else can touch it unless polygons overlap there, and every region of overlap is bounded by an edge
without a twin. So the geometric tests are a breadth-first search from the polygons that have such an edge, which
continues only through the contacts that hashing missed.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ..arrays import BoolArray, FloatArray, IntArray
from ..errors import InputError
from ..progress import Progress, ignore_progress, scale_progress
from ..space import PLANE, Space
from .graph import Graph
from .topology.antimeridian import add_periodic_copies
from .topology.contacts import CONTACT_DTYPE, ContactArray, ContactDetector
from .topology.vertex_hashing import VertexMatches, match_vertices

MAX_SEARCH_DEPTH = 3  # a deeper search means that whole maps overlap, so all remaining polygons are tested at once


@dataclass(frozen=True, eq=False)
class ContiguityResult:
    """A contiguity graph, and the topological errors found."""

    graph: Graph
    tolerance: float  # the effective one, which is at least the coordinates' rounding error
    overlaps: IntArray  # (m, 2) rows of polygons that overlap
    near_misses: IntArray  # (k, 2) rows of polygons separated by a narrow gap, by increasing distance
    near_miss_points: FloatArray  # (k, 2, 2) the nearest points of each such pair


def contiguity(
    polygons: ArrayLike,
    *,
    rook: bool = False,
    tolerance: float = 0.0,
    space: Space = PLANE,
    progress: Progress = ignore_progress,
) -> ContiguityResult:
    """Find the polygons that touch or overlap.

    Args:
        polygons: Valid shapely polygons or multipolygons (n,).
        rook: Require a shared border of positive length. Otherwise a shared point suffices (queen contiguity).
        tolerance: The maximum gap between neighbours, in the unit of `space`.
        space: On a sphere, coordinates are longitude and latitude, and contiguity extends across the antimeridian.
        progress: Receives the completed fraction.

    Raises:
        InputError: If a geometry is missing, empty or not a polygon, or there would be too many links.
    """
    geometries = np.asarray(polygons, dtype=object)
    bounds = shapely.bounds(geometries)
    area_count = len(geometries)
    if not area_count or not np.isfinite(bounds).all() or (shapely.get_dimensions(geometries) != 2).any():
        raise InputError("Queen and rook neighbours need a polygon in every row. Leave the other rows out.")
    original_rows = np.arange(area_count)
    if space.radius is not None:
        geometries, original_rows = add_periodic_copies(geometries, bounds, np.degrees(tolerance / space.radius))
        bounds = shapely.bounds(geometries)

    matches, rings = match_vertices(geometries, scale_progress(progress, 0.0, 0.5))
    detector = ContactDetector(geometries, bounds, rings, space=space, tolerance=tolerance, rook=rook)
    keys, contacts = _search_contacts(detector, matches, len(geometries), scale_progress(progress, 0.5, 1.0))

    def decode_pairs(pair_keys: IntArray) -> IntArray:
        return original_rows[np.column_stack(np.divmod(pair_keys, len(geometries)))]

    if rook:
        link_keys = np.r_[matches.shared_edge_pairs, keys[contacts["shares_border"]]]
    else:
        link_keys = np.r_[matches.shared_vertex_pairs, keys[contacts["touches"]]]
    overlap_keys = np.r_[matches.overlapping_pairs, keys[contacts["overlaps"]]]
    near_miss_indices = _find_near_misses(detector, contacts)
    near_misses = decode_pairs(keys[near_miss_indices])
    is_distinct = near_misses[:, 0] != near_misses[:, 1]  # a polygon can be close to its own periodic copy
    return ContiguityResult(
        graph=Graph.from_links(area_count, *decode_pairs(link_keys).T),
        tolerance=detector.tolerance,
        overlaps=Graph.from_links(area_count, *decode_pairs(overlap_keys).T).list_links().pairs,
        near_misses=near_misses[is_distinct],
        near_miss_points=contacts["nearest_points"][near_miss_indices[is_distinct]],
    )


def _search_contacts(
    detector: ContactDetector, matches: VertexMatches, polygon_count: int, progress: Progress
) -> tuple[IntArray, ContactArray]:
    """Return the keys and the contacts of the pairs that vertex hashing cannot decide."""
    # A tolerance can also span a narrow polygon whose edges all have twins, so then every polygon is tested.
    is_in_frontier = np.full(polygon_count, detector.tolerance > detector.min_tolerance)
    is_in_frontier[matches.unmatched_rows] = True
    is_visited = np.zeros(polygon_count, dtype=bool)
    keys = np.empty(0, dtype=np.int64)
    contacts = np.empty(0, dtype=CONTACT_DTYPE)
    depth = 0
    while is_in_frontier.any():
        new_keys = detector.find_candidate_pairs(is_in_frontier, is_visited)
        new_keys = new_keys[~_test_membership(new_keys, matches.shared_edge_pairs)]
        if not len(new_keys):
            break
        new_contacts = detector.classify_pairs(
            new_keys, scale_progress(progress, 1 - 0.5**depth, 1 - 0.5 ** (depth + 1))
        )
        keys = np.r_[keys, new_keys]
        contacts = np.r_[contacts, new_contacts]
        is_visited |= is_in_frontier
        depth += 1

        is_new_link = new_contacts["touches"] & ~_test_membership(new_keys, matches.shared_vertex_pairs)
        irregular_rows = np.concatenate(np.divmod(new_keys[new_contacts["overlaps"] | is_new_link], polygon_count))
        is_in_frontier = (np.bincount(irregular_rows, minlength=polygon_count) > 0) & ~is_visited
        if is_in_frontier.any() and depth >= MAX_SEARCH_DEPTH:
            is_in_frontier = ~is_visited
    return keys, contacts


def _find_near_misses(detector: ContactDetector, contacts: ContactArray) -> IntArray:
    """Return the indices of the contacts with a narrow gap that no third polygon fills, by increasing distance."""
    indices = np.flatnonzero(~contacts["touches"] & np.isfinite(contacts["distance"]))
    indices = indices[detector.find_uncovered_points(contacts["nearest_points"][indices].mean(axis=1))]
    return indices[np.argsort(contacts["distance"][indices], kind="stable")]


def _test_membership(keys: IntArray, sorted_keys: IntArray) -> BoolArray:
    return np.searchsorted(sorted_keys, keys, "right") > np.searchsorted(sorted_keys, keys)
