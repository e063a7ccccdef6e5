"""Bivariate Moran's I (Wartenberg, 1985): the association of one variable with the spatial lag of another.

Two autocorrelated variables correlate strongly by chance, so the robust test uses an effective sample size, as
Clifford, Richardson and Hémon (1989) do. It comes from the variables' power spectra on the graph, which the kernel
polynomial method estimates with sparse products alone (Weisse and others, 2006).
"""

from __future__ import annotations

from math import copysign, sqrt

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebval
from numpy.typing import ArrayLike
from scipy import sparse, special

from ..arrays import FloatArray
from ..progress import Progress, ignore_progress
from ..spatial.row_order import compute_colour_refinement_order
from ..validation import DEFAULT_SEED, check_choice
from .graph import Graph
from .moran import INFERENCE_CHOICES, MIN_VARIANCE, MoranResult, standardise_values

# The spectral resolution grows with the map's width, so that the lowest band always holds a few eigenvectors.
MOMENTS_PER_ROOT_AREA_COUNT = 1.0
MOMENT_COUNT_RANGE = (8, 300)
PROBE_ENTRY_COUNT = 50_000  # probes times areas
PROBE_COUNT_RANGE = (4, 64)
MIN_EFFECTIVE_SAMPLE_SIZE = 3.0  # leaves the t test one degree of freedom
MIN_P_VALUE = 1e-300


def bivariate_moran(
    x: ArrayLike,
    y: ArrayLike,
    graph: Graph,
    *,
    row_standardised: bool = True,
    inference: str = "robust",
    seed: int = DEFAULT_SEED,
    names: tuple[str, str] = ("x", "y"),
    progress: Progress = ignore_progress,
) -> MoranResult:
    """Compute I = x'Wy / S0 for the z-scores of `x` and `y`, with the variance that its z-score needs.

    Args:
        x: The values of the areas themselves (n,).
        y: The values of their neighbours (n,).
        graph: The neighbour graph.
        row_standardised: Whether each row of the weights is scaled to sum to 1.
        inference: "robust" allows for each variable's autocorrelation. "classical" takes `y` to be exchangeable.
        seed: The random seed.
        names: The names of `x` and `y` in error messages.
        progress: Receives the completed fraction.

    Raises:
        InputError: If a variable is constant or incomplete, or `graph` has no link.
    """
    check_choice(inference, INFERENCE_CHOICES, "inference")
    x = standardise_values(x, graph, names[0])
    y = standardise_values(y, graph, names[1])
    n = len(x)
    W = graph.build_row_standardised_weights() if row_standardised else graph.weights
    loadings = W.T @ x / W.data.sum()  # I is their inner product with y
    loadings -= loadings.mean()
    statistic = float(loadings @ y)
    max_square = float(loadings @ loadings) * n
    classical_variance = max_square / (n - 1)
    if inference == "classical" or classical_variance < MIN_VARIANCE:
        return MoranResult(statistic, 0.0, classical_variance, classical_variance)

    order = compute_colour_refinement_order(graph.weights, x, y)
    variance = _estimate_product_variance(loadings[order], y[order], graph.select_areas(order), seed, progress)
    variance *= 1 + float(x @ y / n) ** 2  # Bartlett's term for variables that correlate within areas
    degrees_of_freedom = max(1 + max_square / variance, MIN_EFFECTIVE_SAMPLE_SIZE) - 2
    t = abs(statistic) * sqrt(degrees_of_freedom / max(max_square - statistic**2, MIN_VARIANCE))
    z = copysign(special.ndtri(max(special.stdtr(degrees_of_freedom, -t), MIN_P_VALUE)), statistic)
    return MoranResult(statistic, 0.0, (statistic / z) ** 2 if z else variance, classical_variance)


def _estimate_product_variance(a: FloatArray, b: FloatArray, graph: Graph, seed: int, progress: Progress) -> float:
    """Return the variance of a'b if the centred vectors are independent and stationary on `graph`."""
    n = len(a)
    # The Metropolis random walk is symmetric, and has the constant vector, which centring removes, as an eigenvector.
    links = graph.weights.tocoo()
    rates = links.data / np.maximum(graph.weight_sums[links.row], graph.weight_sums[links.col])
    walk = sparse.csr_matrix((rates, (links.row, links.col)), (n, n))
    walk += sparse.diags(1 - walk @ np.ones(n))

    probe_count = int(np.clip(PROBE_ENTRY_COUNT // n, *PROBE_COUNT_RANGE))
    probes = np.random.default_rng(seed).choice(np.array([-1.0, 1.0]), (n, probe_count))
    moment_count = int(np.clip(MOMENTS_PER_ROOT_AREA_COUNT * sqrt(n), *MOMENT_COUNT_RANGE))
    moments = _compute_chebyshev_moments(
        walk, np.column_stack([a, b, probes - probes.mean(axis=0)]), moment_count, progress
    )

    # Jackson's kernel keeps the spectra non-negative.
    degrees = np.arange(moment_count)
    angle = np.pi / (moment_count + 1)
    damping = (1 - degrees / (moment_count + 1)) * np.cos(degrees * angle)
    damping += np.sin(degrees * angle) / np.tan(angle) / (moment_count + 1)
    damping[1:] *= 2
    spectra = chebval(chebpts1(2 * moment_count), damping[:, None] * moments)
    eigenvalue_density = spectra[2:].mean(axis=0)
    return float(np.mean(spectra[0] * spectra[1] / np.maximum(eigenvalue_density, MIN_VARIANCE)))


def _compute_chebyshev_moments(
    matrix: sparse.csr_matrix, vectors: FloatArray, moment_count: int, progress: Progress
) -> FloatArray:
    """Return v' T_k(`matrix`) v (moment_count, m) for each column v of `vectors`, two moments per product."""
    previous_term = vectors
    term = matrix @ vectors
    moments = [np.einsum("ij,ij->j", vectors, vectors), np.einsum("ij,ij->j", vectors, term)]
    while len(moments) < moment_count:
        progress(len(moments) / moment_count)
        next_term = 2 * (matrix @ term) - previous_term
        moments.append(2 * np.einsum("ij,ij->j", term, term) - moments[0])
        moments.append(2 * np.einsum("ij,ij->j", term, next_term) - moments[1])
        previous_term = term
        term = next_term
    return np.array(moments[:moment_count])
