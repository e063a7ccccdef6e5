"""The small systems of local kriging, by batched Cholesky factorisation or by block elimination in tiles.

Both return the products a' C^-1 b (p + 2, p + 1, m), for the covariance matrix C of each target's k sites. The vectors
a are the p trend terms, the covariances with the target, and the residuals; the vectors b omit the residuals.

A tile eliminates the sites that all its targets share once, and each target continues from the Schur complement.
This is exact: only the elimination order changes.
"""

from __future__ import annotations

from functools import cache
from math import ceil

import numpy as np

from ..arrays import FloatArray, IntArray
from ..numerics.batched_cholesky import factorise_batch
from .covariance import NormalisedCovariance
from .sites import Sites
from .target_tiles import TileBatch
from .vecchia import compute_pair_distances

BATCH_ENTRY_COUNT = 2**19  # matrix entries per batched factorisation
MIN_BATCH_SIZE = 16
MAX_BATCH_SIZE = 2_048
CACHE_ENTRY_COUNT = 2**17  # matrix entries that fit in a core's cache
COVARIANCE_BLOCK_ROW_COUNT = 32  # rows computed at once, so that most of the upper triangle is skipped
PADDING_DIAGONAL = 1e200  # makes any bordered matrix positive definite


def compute_batch_size(neighbour_count: int) -> int:
    """Return how many systems of `neighbour_count` sites to factorise at once."""
    return max(MIN_BATCH_SIZE, min(MAX_BATCH_SIZE, BATCH_ENTRY_COUNT // neighbour_count**2))


def whiten_batch(
    sites: Sites, covariance: NormalisedCovariance, site_indices: IntArray, right_hand_sides: FloatArray
) -> FloatArray:
    """Factorise m covariance matrices LL', and multiply vectors by L^-1.

    Args:
        sites: The data.
        covariance: Their covariance function.
        site_indices: The sites (k, m) of each system.
        right_hand_sides: r vectors (r, k, m) per system.

    Returns:
        An array (k + r, k, m): L in the lower triangle of the first k rows, then the whitened vectors.
    """
    k, system_count = site_indices.shape
    systems = np.empty((k + len(right_hand_sides), k, system_count))
    systems[_get_subdiagonal_indices(k)] = covariance.compute_covariances(
        compute_pair_distances(sites.points, site_indices)
    )
    systems[np.arange(k), np.arange(k)] = covariance.compute_site_variances(sites, site_indices)
    systems[k:] = right_hand_sides
    factorise_batch(systems, k)
    return systems


def compute_batched_products(
    sites: Sites,
    covariance: NormalisedCovariance,
    neighbour_indices: IntArray,
    target_points: FloatArray,
    term_origins: FloatArray,
) -> FloatArray:
    """Return the products (p + 2, p + 1, m), with one factorisation per target.

    Args:
        sites: The data.
        covariance: Their covariance function.
        neighbour_indices: The sites (m, k) of each target.
        target_points: Embedded coordinates (m, d).
        term_origins: The values (m, p) to subtract from the trend terms; 0 for the intercept.
    """
    site_indices = np.ascontiguousarray(neighbour_indices.T)
    p = term_origins.shape[1]
    vectors = np.empty((p + 2, *site_indices.shape))
    vectors[0] = 1.0
    for j in range(1, p):
        vectors[j] = sites.terms[:, j][site_indices] - term_origins[:, j]
    differences = sites.points.take(site_indices, axis=0) - target_points
    vectors[p] = covariance.compute_covariances(np.sqrt(np.einsum("kmd,kmd->km", differences, differences)))
    vectors[p + 1] = sites.residuals.take(site_indices)
    return _compute_inner_products(whiten_batch(sites, covariance, site_indices, vectors)[len(site_indices) :])


def compute_tiled_products(
    sites: Sites,
    covariance: NormalisedCovariance,
    tiles: TileBatch,
    target_points: FloatArray,
    term_origins: FloatArray,
) -> FloatArray:
    """Return the products (p + 2, p + 1, g t), with one factorisation of the shared sites per tile.

    Args:
        sites: The data.
        covariance: Their covariance function.
        tiles: g tiles of t targets.
        target_points: Embedded coordinates (g, t, d).
        term_origins: The values (g, 1, p) to subtract from the trend terms; 0 for the intercept.
    """
    p = term_origins.shape[2]
    system_size = tiles.site_indices.shape[1] + tiles.tile_size + p + 1
    complement_size = system_size - tiles.shared_count
    complements = np.empty((len(target_points), complement_size, complement_size))
    step = max(1, CACHE_ENTRY_COUNT // system_size**2)
    for start in range(0, len(complements), step):
        batch = slice(start, start + step)
        systems = _build_tile_systems(
            sites, covariance, tiles.site_indices[batch], target_points[batch], term_origins[batch]
        )
        _eliminate_shared_sites(systems, tiles.shared_count, out=complements[batch])
    return _eliminate_unshared_sites(complements, tiles.unshared_positions, p)


@cache
def _get_subdiagonal_indices(size: int) -> tuple[IntArray, ...]:
    """Return the indices of a matrix's strict lower triangle."""
    return np.tril_indices(size, -1)


def _compute_inner_products(whitened: FloatArray) -> FloatArray:
    """Return the inner products (r, r - 1, m) of the vectors `whitened` (r, k, m)."""
    return np.einsum("ikm,jkm->ijm", whitened, whitened[:-1])


def _build_tile_systems(
    sites: Sites,
    covariance: NormalisedCovariance,
    site_indices: IntArray,
    target_points: FloatArray,
    term_origins: FloatArray,
) -> FloatArray:
    """Return the lower triangle of each tile's covariance matrix, bordered by its targets, terms and residuals."""
    tile_count, site_count = site_indices.shape
    points = np.concatenate([sites.points.take(site_indices, axis=0), target_points], axis=1)
    point_count = points.shape[1]
    size = point_count + term_origins.shape[2] + 1
    systems = np.zeros((tile_count, size, size))
    _fill_covariances(points, covariance, out=systems[:, :point_count, :site_count])
    centred_terms = sites.terms.take(site_indices, axis=0) - term_origins
    systems[:, point_count:-1, :site_count] = centred_terms.transpose(0, 2, 1)
    systems[:, -1, :site_count] = sites.residuals.take(site_indices)
    diagonals = np.einsum("gii->gi", systems)
    diagonals[:, :site_count] = covariance.compute_site_variances(sites, site_indices)
    return systems


def _fill_covariances(points: FloatArray, covariance: NormalisedCovariance, out: FloatArray) -> None:
    """Fill at least the lower triangles of `out` (g, n, c), between `points` (g, n, d) and the first c of them."""
    tile_count, row_count, column_count = out.shape
    dimension = points.shape[2]
    # x 1' - 1 x' as a matrix product is the exact difference, and is faster than broadcasting over short rows.
    left_factors = np.ones((dimension, tile_count, row_count, 2))
    right_factors = np.ones((dimension, tile_count, 2, column_count))
    left_factors[..., 0] = points.transpose(2, 0, 1)
    right_factors[:, :, 1] = -points[:, :column_count].transpose(2, 0, 1)
    block_count = max(1, round(row_count / COVARIANCE_BLOCK_ROW_COUNT))
    step = ceil(row_count / block_count)
    for start in range(0, row_count, step):
        stop = start + step
        differences = left_factors[:, :, start:stop] @ right_factors[..., :stop]
        squared_chords, *other_axes = np.square(differences, out=differences)
        for squared_differences in other_axes:
            squared_chords += squared_differences
        out[:, start:stop, :stop] = covariance.compute_covariances(np.sqrt(squared_chords, out=squared_chords))


def _eliminate_shared_sites(systems: FloatArray, shared_count: int, out: FloatArray) -> None:
    """Write the Schur complements of the first `shared_count` rows of `systems` to the lower triangles of `out`."""
    out[:] = systems[:, shared_count:, shared_count:]
    # numpy has no stacked triangular solve, but the trailing rows of the padded matrix's factor hold its result.
    diagonals = np.einsum("gii->gi", systems)
    diagonals[:, shared_count:] = PADDING_DIAGONAL
    whitened = np.linalg.cholesky(systems)[:, shared_count:, :shared_count]
    out -= whitened @ whitened.transpose(0, 2, 1).copy()


def _eliminate_unshared_sites(complements: FloatArray, unshared_positions: IntArray, p: int) -> FloatArray:
    """Gather each target's rows of its tile's Schur complement, and complete the elimination."""
    tile_count, size, _ = complements.shape
    unshared_count, target_count = unshared_positions.shape
    tile_size = target_count // tile_count
    tile_indices, positions_in_tile = np.divmod(np.arange(target_count, dtype=np.intp), tile_size)
    first_term_row = size - p - 1
    vector_rows = np.empty((p + 2, target_count), dtype=np.intp)
    vector_rows[:p] = np.arange(first_term_row, size - 1)[:, None]
    vector_rows[p] = first_term_row - tile_size + positions_in_tile
    vector_rows[p + 1] = size - 1
    row_offsets = (np.concatenate([unshared_positions, vector_rows]) + tile_indices * size) * size
    systems = np.empty((len(row_offsets), unshared_count, target_count))
    for column in range(unshared_count):
        systems[column:, column] = complements.take(row_offsets[column:] + unshared_positions[column])
    if unshared_count:
        factorise_batch(systems, unshared_count)
    # The border's own block started at zero, so it now holds the negated products over the shared sites.
    negated_shared_products = complements.take(row_offsets[unshared_count:, None] + vector_rows[:-1])
    return _compute_inner_products(systems[unshared_count:]) - negated_shared_products
