"""The Gaussian Markov random field (GMRF) priors of the disease models.

Both write the log relative risk as eta = X b + a u + s v. v is white noise. u has the precision k L + k0 I, with L a
graph Laplacian, and sums to zero within each constraint group. The hyperparameters theta determine a, s, k and k0:
theta[0] is the log of the standard deviation, and theta[1] the logit of the mixing parameter.

With heavy tails, any area may be an outlier, whose s^2 is larger by `OUTLIER_VARIANCE`. This
contaminated normal keeps an isolated hot spot from being smoothed away.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from math import exp, log, sqrt
from typing import ClassVar

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebpts1
from scipy import sparse, special

from ...arrays import BoolArray, FloatArray, IntArray
from ...numerics.sparse_ldl import SparseLdl
from ...progress import Progress
from ...threads import parallel_map
from ..car import compute_intrinsic_variances, compute_scaling_factors
from ..graph import Graph

MAX_ABS_THETA = 14.0  # the priors have negligible mass beyond it
SIGMA_PRIOR_RATE = -log(0.01)  # BYM2: sigma is exponential, with P(sigma > 1) = 0.01
TAU2_PRIOR_SCALE = 0.01  # Leroux: tau2 is inverse gamma with shape 1
JITTER = 1e-8  # makes the intrinsic precision invertible, in a direction that the constraint removes
OUTLIER_VARIANCE = 1.0  # of the log risk; an outlier's risk is typically a third or three times its neighbours'
# Fixed, since a fraction learnt from a flat map is so small that intervals miss the hot spots of small areas.
OUTLIER_PROBABILITY = 0.15
CHEBYSHEV_NODE_COUNT = 96


@dataclass(frozen=True, eq=False)
class PriorParameters:
    """The prior at one value of theta."""

    structured_scale: float  # a
    unstructured_scale: FloatArray | float  # s, which may differ between areas
    laplacian_weight: float  # k
    identity_weight: float  # k0
    log_density: float  # of theta, plus half the log determinant of u's precision under its constraints

    def mark_outliers(self, is_outlier: BoolArray | bool) -> PriorParameters:
        """Return the parameters given that the areas marked in `is_outlier` are outliers."""
        return replace(
            self, unstructured_scale=np.sqrt(np.square(self.unstructured_scale) + OUTLIER_VARIANCE * is_outlier)
        )


class GmrfPrior(ABC):
    """The joint prior of the coefficients, the area effects and theta.

    Args:
        graph: The neighbour graph, in a fill-reducing order.
        design: The design matrix X (n, p).
        coefficient_precision: The prior precision of the coefficients (p, p).
        progress: Receives the completed fraction.
        has_heavy_tails: Whether areas can be outliers.
    """

    hyperparameter_names: ClassVar[tuple[str, str]]
    scale_exponent: ClassVar[int]  # the first reported hyperparameter is the standard deviation to this power

    def __init__(
        self,
        graph: Graph,
        design: FloatArray,
        coefficient_precision: FloatArray,
        progress: Progress,
        *,
        has_heavy_tails: bool,
    ) -> None:
        self.has_heavy_tails = has_heavy_tails
        n = len(graph)
        self.design = design
        self.coefficient_precision = coefficient_precision
        self.is_island = graph.is_island
        self.constraint_groups = self._get_constraint_groups(graph)
        self.constraint_matrix = sparse.csr_matrix((np.ones(n), (self.constraint_groups, np.arange(n))))

        links = graph.list_links()
        root_weights = np.sqrt(links.weights * self._compute_area_scales(graph, progress)[links.first_rows])
        link_indices = np.arange(graph.link_count)
        entry_indices = (np.r_[links.first_rows, links.second_rows], np.r_[link_indices, link_indices])
        self.incidence = sparse.csr_matrix((np.r_[root_weights, -root_weights], entry_indices), (n, graph.link_count))
        self.laplacian = (self.incidence @ self.incidence.T).tocsr()

        # The Laplacian with every diagonal entry stored, so that a precision matrix needs only new values.
        self._template = (self.laplacian + sparse.identity(n)).tocsc().sorted_indices()
        columns = np.repeat(np.arange(n), np.diff(self._template.indptr))
        self._diagonal_indices = np.flatnonzero(self._template.indices == columns)
        self._template.data[self._diagonal_indices] = self.laplacian.diagonal()

    def factorise_precision(self, laplacian_weight: float, diagonal: FloatArray | float) -> SparseLdl:
        """Return a thread-local factorisation of `laplacian_weight` L + diag(`diagonal`)."""
        matrix = copy(self._template)  # shares the indices, and skips SciPy's validation of them
        matrix.data = laplacian_weight * matrix.data
        matrix.data[self._diagonal_indices] += diagonal
        return SparseLdl(matrix, is_preordered=True, is_thread_local=True)

    def transform_hyperparameters(self, thetas: FloatArray) -> FloatArray:
        """Convert `thetas` (..., 2) to the quantities in `hyperparameter_names`."""
        return np.stack([np.exp(thetas[..., 0] * self.scale_exponent), special.expit(thetas[..., 1])], axis=-1)

    @abstractmethod
    def compute_parameters(self, theta: FloatArray) -> PriorParameters:
        """Return the prior's parameters at `theta` (2,)."""

    @abstractmethod
    def _get_constraint_groups(self, graph: Graph) -> IntArray: ...

    def _compute_area_scales(self, graph: Graph, progress: Progress) -> FloatArray:
        """Return the factor (n,) for the weights of each area's links, which is constant within a component."""
        return np.ones(len(graph))


class Bym2Prior(GmrfPrior):
    """BYM2 (Riebler and others, 2016), scaled per component (Freni-Sterrantino, Ventrucci and Rue, 2018)."""

    hyperparameter_names = ("sigma", "phi")
    scale_exponent = 1

    def compute_parameters(self, theta: FloatArray) -> PriorParameters:
        sigma = exp(theta[0])
        phi, complement = _compute_mixing_weights(theta[1])
        return PriorParameters(
            structured_scale=sigma * sqrt(phi),
            # An island's constraint makes its u zero, so v carries all its variance.
            unstructured_scale=sigma * np.where(self.is_island, 1.0, sqrt(complement)),
            laplacian_weight=1.0,
            identity_weight=JITTER,
            log_density=log(phi * complement) + theta[0] - SIGMA_PRIOR_RATE * sigma,
        )

    def _get_constraint_groups(self, graph: Graph) -> IntArray:
        return graph.component_labels

    def _compute_area_scales(self, graph: Graph, progress: Progress) -> FloatArray:
        return compute_scaling_factors(graph, compute_intrinsic_variances(graph, progress))


class LerouxPrior(GmrfPrior):
    """The CAR prior of Leroux, Lei and Breslow (2000), with the precision (rho L + (1 - rho) I) / tau2."""

    hyperparameter_names = ("tau2", "rho")
    scale_exponent = 2

    def __init__(
        self,
        graph: Graph,
        design: FloatArray,
        coefficient_precision: FloatArray,
        progress: Progress,
        *,
        has_heavy_tails: bool,
    ) -> None:
        super().__init__(graph, design, coefficient_precision, progress, has_heavy_tails=has_heavy_tails)
        # log|exp(t) L + I| is smooth in t = logit(rho), so Chebyshev interpolation is accurate.
        nodes = MAX_ABS_THETA * chebpts1(CHEBYSHEV_NODE_COUNT)
        values = parallel_map(lambda t: self.factorise_precision(exp(t), 1.0).log_determinant, nodes.tolist(), progress)
        self._log_determinant = Chebyshev.fit(nodes, values, len(nodes) - 1, domain=(-MAX_ABS_THETA, MAX_ABS_THETA))

    def compute_parameters(self, theta: FloatArray) -> PriorParameters:
        tau = exp(theta[0])
        rho, complement = _compute_mixing_weights(theta[1])
        log_determinant = float(self._log_determinant(theta[1])) + (len(self.design) - 1) * log(complement)
        return PriorParameters(
            structured_scale=tau,
            unstructured_scale=0.0,
            laplacian_weight=rho,
            identity_weight=complement,
            log_density=log(rho * complement) - 2 * theta[0] - TAU2_PRIOR_SCALE / tau**2 + log_determinant / 2,
        )

    def _get_constraint_groups(self, graph: Graph) -> IntArray:
        return np.zeros(len(graph), dtype=np.intp)


def _compute_mixing_weights(logit: float) -> tuple[float, float]:
    """Return the inverse of `logit` and its complement, each without cancellation."""
    return 1 / (1 + exp(-logit)), 1 / (1 + exp(logit))


PRIOR_CLASSES: dict[str, type[GmrfPrior]] = {"bym2": Bym2Prior, "leroux": LerouxPrior}
