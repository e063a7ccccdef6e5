"""Kernel-weighted sums at every neighbour count in a range, for little more than the cost of one.

Compact kernels are polynomials in the distance, so cumulative sums over the sorted neighbours give their sums exactly:
the updating method of Seifert, Brockmann, Engel and Gasser (1994). The sums of the other kernels are analytic in the
logarithm of the radius, and are found by Chebyshev interpolation.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import asinh, ceil, comb

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ...arrays import BoolArray, FloatArray, IntArray
from ...cancellation import raise_if_cancelled
from ...spatial.kernels import Kernel
from ...spatial.neighbour_search import RADIUS_SAFETY_FACTOR, CandidateBlock
from .weights import KernelWeights

UPDATE_SIZE = 32  # neighbours added to the cumulative sums at once
TIE_STEP = 8  # neighbours by which an update is extended while they tie with its last
INNER_CHUNK_SIZE = 256  # candidates inside all radii that are summed at once
LOG_INTERPOLATION_ACCURACY = 14  # interpolated sums have a relative error of about e^-14
MIN_INTERPOLATION_COUNTS = 16  # in the first interval


def iterate_sums_by_count(
    weighting: KernelWeights, block: CandidateBlock, min_count: int, max_count: int, table: FloatArray
) -> Iterator[FloatArray]:
    """Yield the weighted sums at every adaptive bandwidth in a range.

    Args:
        weighting: An adaptive kernel.
        block: m locations, with the candidates for `max_count`.
        min_count: The first neighbour count.
        max_count: The last neighbour count, inclusive.
        table: The values (n, q) to sum.

    Yields:
        Sums (b, m, q) for consecutive chunks of b counts.
    """
    iterate_sums = _iterate_cumulative_sums if weighting.kernel.is_compact else _iterate_interpolated_sums
    for sums in iterate_sums(weighting, block, min_count, max_count, table):
        raise_if_cancelled()
        yield sums


def _rank_candidates(
    squared_distances: FloatArray, first_index: int, last_index: int, weighting: KernelWeights
) -> tuple[BoolArray, IntArray]:
    """Return which columns of `squared_distances` (m, c) sort before `first_index`, and the next ones in order.

    The order continues to `last_index` and its ties.
    """
    # `sort` is several times as fast as `argsort`, so each distance carries its column index in its lowest bits.
    column_mask = 2 ** squared_distances.shape[1].bit_length() - 1
    keys = squared_distances.view(np.int64) & ~column_mask
    keys |= np.arange(squared_distances.shape[1])
    sorted_keys = np.sort(keys)
    outer_distances = sorted_keys[:, last_index:].view(float)
    max_radii = weighting.compute_adaptive_radii(np.sqrt(outer_distances[:, :1])) * RADIUS_SAFETY_FACTOR
    stop = last_index + np.count_nonzero((outer_distances <= max_radii**2).any(axis=0))
    return keys < sorted_keys[:, first_index, None], sorted_keys[:, first_index:stop] & column_mask


def _compute_power_sums(
    kernel: Kernel, squared_distances: FloatArray, values: FloatArray, mask: BoolArray | bool = True
) -> FloatArray:
    """Return the sums (m, degree + 1, q) of `values`, (c, q) or (m, c, q), times each of the kernel's monomials."""
    distance_powers = kernel.compute_distance_powers(squared_distances)
    m, candidate_count = squared_distances.shape
    monomials = np.empty((m, kernel.degree + 1, candidate_count))
    monomials[:, 0] = mask
    for j in range(kernel.degree):
        np.multiply(monomials[:, j], distance_powers, out=monomials[:, j + 1])
    if values.ndim == 3:
        return monomials @ values
    return (monomials.reshape(-1, candidate_count) @ values).reshape(m, kernel.degree + 1, -1)


def _iterate_cumulative_sums(
    weighting: KernelWeights, block: CandidateBlock, min_count: int, max_count: int, table: FloatArray
) -> Iterator[FloatArray]:
    """Yield the exact sums of a compact kernel, by the binomial expansion of (1 - u^power)^degree."""
    kernel = weighting.kernel
    annulus_start, annulus_stop = block.find_annulus(min_count, max_count)
    values = table.take(block.candidates[:annulus_stop], axis=0)
    squared_distances = block.compute_squared_distances(annulus_start, annulus_stop)
    is_inner, order = _rank_candidates(
        squared_distances, min_count - 1 - annulus_start, max_count - 1 - annulus_start, weighting
    )
    sorted_squares = np.take_along_axis(squared_distances, order, axis=1)
    all_radii = weighting.compute_adaptive_radii(np.sqrt(sorted_squares[:, : max_count - min_count + 1]))

    power_sums = _compute_power_sums(kernel, squared_distances, values[annulus_start:], is_inner)
    for start in range(0, annulus_start, INNER_CHUNK_SIZE):
        stop = min(start + INNER_CHUNK_SIZE, annulus_start)
        power_sums += _compute_power_sums(kernel, block.compute_squared_distances(start, stop), values[start:stop])

    degrees = np.arange(kernel.degree + 1)
    binomial_coefficients = np.array([comb(kernel.degree, j) * (-1.0) ** j for j in degrees])
    for start in range(0, all_radii.shape[1], UPDATE_SIZE):
        radii = all_radii[:, start : start + UPDATE_SIZE, None]
        stop = start + radii.shape[1]
        tie_stop = stop
        while tie_stop < sorted_squares.shape[1] and (sorted_squares[:, tie_stop] <= radii[:, -1, 0] ** 2).any():
            tie_stop += TIE_STEP
        # This update's neighbours are weighted directly, and all nearer ones through their power sums.
        new_values = values.take(order[:, start:tie_stop] + annulus_start, axis=0)
        distance_powers = kernel.compute_distance_powers(sorted_squares[:, None, start:tie_stop])
        sums = kernel.compute_weights(distance_powers, radii) @ new_values
        sums += (binomial_coefficients * radii ** (-kernel.power * degrees)) @ power_sums
        yield sums.transpose(1, 0, 2)
        power_sums += _compute_power_sums(kernel, sorted_squares[:, start:stop], new_values[:, : stop - start])


def _iterate_interpolated_sums(
    weighting: KernelWeights, block: CandidateBlock, min_count: int, max_count: int, table: FloatArray
) -> Iterator[FloatArray]:
    """Yield the sums of a kernel without compact support, interpolated in the logarithm of the radius."""
    all_radii = weighting.compute_radii(block, np.arange(min_count, max_count + 1.0))
    start = 0
    while start < len(all_radii):
        # An interval at most doubles the count, which limits the range of the radii and so the polynomial's degree.
        radii = all_radii[start : 2 * start + max(min_count, MIN_INTERPOLATION_COUNTS)]
        start += len(radii)
        log_radii = np.log(radii)
        midpoints = (log_radii[-1] + log_radii[0]) / 2
        half_widths = np.maximum((log_radii[-1] - log_radii[0]) / 2, 1e-9)
        # The kernel is bounded for imaginary parts under pi / (2 power). The Bernstein ellipse that fits in that
        # strip sets the rate of convergence.
        strip_half_width = 1.5 / weighting.kernel.power
        node_count = ceil(LOG_INTERPOLATION_ACCURACY / asinh(strip_half_width / half_widths.max()))
        if node_count >= len(radii):
            yield weighting.sum_block(block, radii, table)
            continue
        nodes = -np.cos(np.pi * (np.arange(node_count) + 0.5) / node_count)
        node_sums = weighting.sum_block(block, np.exp(midpoints + half_widths * nodes[:, None]), table)
        coefficients = np.linalg.inv(chebvander(nodes, node_count - 1)) @ node_sums.transpose(1, 0, 2)
        for abscissae in np.array_split((log_radii - midpoints) / half_widths, ceil(len(radii) / (2 * UPDATE_SIZE))):
            yield (chebvander(abscissae.T, node_count - 1) @ coefficients).transpose(1, 0, 2)
