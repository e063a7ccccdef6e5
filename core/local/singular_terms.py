"""The terms that make local fits singular, such as a rare dummy, which robust inference holds global."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import IntArray
from ..formatting import format_list
from ..numerics.batched_cholesky import compute_packed_products, factorise_batch, unpack_symmetric
from ..spatial.kernels import KERNELS
from ..spatial.neighbour_search import KdTreeLeaf, NeighbourIndex
from ..threads import parallel_map
from .design import ScaledDesign
from .kernel_sums.weights import KernelWeights

NEIGHBOURS_PER_TERM = 4  # at the narrowest bandwidth that a search is likely to choose
MAX_BINDING_RATIO = 1.5  # an optimum further than this above an infeasible bandwidth was not constrained by it


def find_suspect_columns(design: ScaledDesign, weighting: KernelWeights, global_columns: Collection[int]) -> list[int]:
    """Return the columns of `design`, besides `global_columns`, that are singular in some small neighbourhood.

    Only columns with many equal values are considered. `weighting` supplies the locations, of which each counts once.
    """
    index = weighting.neighbour_index
    if design.sampling.location_indices is not None:
        # Random rows, because a panel's first rows all have the same period.
        order = np.random.default_rng(0).permutation(len(index))
        rows = order[np.unique(design.sampling.location_indices[order], return_index=True)[1]]
        index = NeighbourIndex(index.coords[rows], index.space)
        design = replace(design, X=design.X[rows])
    neighbour_count = min(NEIGHBOURS_PER_TERM * (len(design.terms) - len(global_columns)), len(index))
    tie_count = neighbour_count // 2
    sorted_columns = np.sort(design.X.T)
    has_ties = (sorted_columns[:, tie_count:] == sorted_columns[:, :-tie_count]).any(axis=1)
    candidates = [j for j in np.flatnonzero(has_ties).tolist() if j not in global_columns]
    small_kernel = KernelWeights(index, KERNELS["bisquare"], adaptive=True)
    return find_singular_columns(design, small_kernel, neighbour_count, candidates, global_columns)


def find_singular_columns(
    design: ScaledDesign,
    weighting: KernelWeights,
    bandwidth: float,
    candidates: Sequence[int],
    global_columns: Collection[int],
) -> list[int]:
    """Return those `candidates` that must join `global_columns` for all fits of `design` at `bandwidth` to exist."""
    other_columns = [j for j in range(len(design.names)) if j not in candidates and j not in global_columns]
    remaining = list(candidates)
    # A factorisation names only the first singular column, so the candidates come last and are removed in rounds.
    while remaining:
        columns = np.array([*other_columns, *remaining])
        singular_indices = _find_first_singular_terms(design.select_columns(columns), weighting, bandwidth)
        singular_columns = columns[singular_indices[singular_indices > len(other_columns)] - 1]
        if not len(singular_columns):
            break
        remaining = [j for j in remaining if j not in singular_columns]
    return [j for j in candidates if j not in remaining]


def _find_first_singular_terms(design: ScaledDesign, weighting: KernelWeights, bandwidth: float) -> IntArray:
    """Return the distinct terms at which local factorisations fail, including -1 if any succeeds."""
    p = len(design.terms)
    products = compute_packed_products(design.scale_rows(design.X))

    def factorise_leaves(leaves: Sequence[KdTreeLeaf]) -> IntArray:
        _, (sums,) = weighting.sum_at_bandwidth(leaves, bandwidth, products)
        return np.unique(factorise_batch(unpack_symmetric(sums.T, p), p))

    batches = weighting.group_leaves(weighting.neighbour_index.leaves, bandwidth, products.shape[1])
    return np.unique(np.concatenate(parallel_map(factorise_leaves, batches)))


def describe_held_terms(terms: Sequence[str]) -> list[str]:
    """Return a warning that `terms` were held global automatically, unless there are none."""
    if not terms:
        return []
    return [
        f"Held global, with one coefficient for the whole map: {format_list(terms)}. In some neighbourhoods such a "
        "term is constant, or collinear with the others, so a local coefficient does not exist there."
    ]
