"""Grouping of consecutive kriging targets into tiles that share most of their nearest sites."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray, IntArray

TILE_SIZES = (64, 16, 4)  # targets per tile: descending powers of two
BATCH_ENTRY_COUNT = 2**19  # entries of the Schur complements per batch
MIN_TILED_NEIGHBOUR_COUNT = 20  # smaller systems gain nothing from tiles
MAX_BATCHED_NEIGHBOUR_COUNT = 48  # larger systems are faster in LAPACK, as tiles of one target
MIN_BATCH_TARGET_COUNT = 128  # fewer do not amortise a batch's overhead
# Measured times of an untiled target, relative to `_estimate_cost`.
BATCHED_COST_RATIO = 0.6
LAPACK_COST_RATIO = 0.9


@dataclass(frozen=True, eq=False)
class TileBatch:
    """g tiles of t targets, each target with k sites."""

    target_indices: IntArray  # (g, t)
    site_indices: IntArray  # (g, u) the union of a tile's sites, the shared ones first; padded with any site
    shared_count: int  # leading sites that every target of a tile uses
    unshared_positions: IntArray  # (k - shared_count, g t) each target's other sites, ascending from the last shared

    @property
    def tile_size(self) -> int:
        return self.target_indices.shape[1]


def group_targets_into_tiles(neighbour_indices: IntArray) -> Iterator[TileBatch]:
    """Yield every target once, in the largest tiles that save time. The remainder form tiles of one target.

    Args:
        neighbour_indices: The sites (m, k) of each target, with the targets in a spatially coherent order.
    """
    target_count, k = neighbour_indices.shape
    remaining = np.arange(target_count)
    tile_sizes = TILE_SIZES if k >= MIN_TILED_NEIGHBOUR_COUNT else ()
    for tile_size in tile_sizes:
        candidates = remaining[: len(remaining) // tile_size * tile_size].reshape(-1, tile_size)
        if candidates.size < MIN_BATCH_TARGET_COUNT or tile_size > 2 * k:
            continue
        union_counts, unshared_counts = _count_tile_sites(neighbour_indices[candidates])
        accepted = _select_tiles(tile_size, k, union_counts, unshared_counts)
        if len(accepted) * tile_size < MIN_BATCH_TARGET_COUNT:
            continue
        complement_sizes = union_counts + tile_size - k + unshared_counts
        entry_count = np.sum(complement_sizes[accepted] ** 2 + tile_size * unshared_counts[accepted] ** 2)
        batch_count = min(len(accepted), 1 + entry_count // BATCH_ENTRY_COUNT)
        sorted_tiles = accepted[np.argsort(unshared_counts[accepted], kind="stable")]
        for batch in np.array_split(sorted_tiles, batch_count):
            yield _build_tile_batch(candidates[batch], neighbour_indices, k - int(unshared_counts[batch].max()))
        remaining = np.concatenate([np.delete(candidates, accepted, axis=0).ravel(), remaining[candidates.size :]])
    if len(remaining):
        yield TileBatch(
            target_indices=remaining[:, None],
            site_indices=neighbour_indices[remaining],
            shared_count=k,
            unshared_positions=np.empty((0, len(remaining)), dtype=np.intp),
        )


def _count_tile_sites(tile_neighbours: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct sites per tile (g,) of `tile_neighbours` (g, t, k), and the unshared sites per target."""
    tile_count, tile_size, k = tile_neighbours.shape
    sorted_sites = np.sort(tile_neighbours.reshape(tile_count, -1).astype(np.int32))
    union_counts = 1 + np.count_nonzero(sorted_sites[:, 1:] != sorted_sites[:, :-1], axis=1)
    # A shared site occurs `tile_size` times in a row.
    shared_counts = np.count_nonzero(sorted_sites[:, tile_size - 1 :] == sorted_sites[:, : 1 - tile_size], axis=1)
    return union_counts, k - shared_counts


def _select_tiles(tile_size: int, k: int, union_counts: IntArray, unshared_counts: IntArray) -> IntArray:
    """Return the indices of the tiles that cost less than both smaller tiles and untiled targets."""
    cost_ratio = BATCHED_COST_RATIO if k <= MAX_BATCHED_NEIGHBOUR_COUNT else LAPACK_COST_RATIO
    untiled_cost = _estimate_cost(1, k, 0) * cost_ratio
    # A quarter of the targets span half the width, and so differ in half as many sites.
    smaller_tile_costs = _estimate_cost(tile_size // 4, (k + union_counts) / 2, unshared_counts / 2)
    costs = _estimate_cost(tile_size, union_counts, unshared_counts)
    return np.flatnonzero(costs < np.minimum(smaller_tile_costs, untiled_cost))


def _estimate_cost(
    tile_size: int, union_counts: FloatArray | IntArray | int, unshared_counts: FloatArray | IntArray | int
) -> FloatArray:
    """Return the time per target, in units of one entry of a tile's matrix. The coefficients fit measured times."""
    tile_cost = (union_counts + tile_size + 2) ** 2 / tile_size
    target_cost = unshared_counts**2 * (0.4 + unshared_counts / 100)
    indexing_cost = 3 * union_counts if tile_size > 1 else 0
    return np.asarray(tile_cost + target_cost + indexing_cost)


def _build_tile_batch(target_indices: IntArray, neighbour_indices: IntArray, shared_count: int) -> TileBatch:
    """Order each tile's sites with the shared ones first, and locate each target's other sites among them."""
    tile_count, tile_size = target_indices.shape
    k = neighbour_indices.shape[1]
    # One sort of packed keys orders the (site, target) pairs of each tile.
    radix = TILE_SIZES[0]
    keys = np.sort((neighbour_indices[target_indices] * radix + np.arange(tile_size)[:, None]).reshape(tile_count, -1))
    pair_sites = keys // radix
    pair_targets = keys & (radix - 1)

    union_indices = np.zeros_like(pair_sites)
    np.cumsum(pair_sites[:, 1:] != pair_sites[:, :-1], axis=1, out=union_indices[:, 1:])
    union_size = int(union_indices[:, -1].max()) + 1
    tile_offsets = np.arange(tile_count)[:, None] * union_size
    union_indices += tile_offsets
    union_sites = np.repeat(pair_sites[:, 0], union_size)
    union_sites[union_indices] = pair_sites
    incidence = np.zeros((tile_count * union_size, tile_size), dtype=bool)
    incidence.ravel()[union_indices * tile_size + pair_targets] = True

    use_counts = np.bincount(union_indices.ravel(), minlength=len(union_sites)).reshape(tile_count, -1)
    site_order = np.argsort(use_counts < tile_size, kind="stable")
    site_order += tile_offsets
    unshared_incidence = incidence.take(site_order[:, shared_count:], axis=0).transpose(0, 2, 1)
    flat_positions = np.flatnonzero(unshared_incidence).reshape(target_indices.size, k - shared_count)
    target_offsets = np.arange(target_indices.size) * (union_size - shared_count)
    return TileBatch(
        target_indices=target_indices,
        site_indices=union_sites[site_order],
        shared_count=shared_count,
        unshared_positions=np.ascontiguousarray(flat_positions.T) - target_offsets,
    )
