"""Simulated space-time fields, and comparisons of spatial patterns."""

import numpy as np

from geovariate.core.components.sites import Sites
from geovariate.core.numerics.blas import limit_blas_threads
from geovariate.core.space import PLANE

NO_PENALTIES = {"smoothness": 0, "sparseness": 0}


def make_patch_field(p=200, n=30, strength=1.0, seed=0):
    """Return coordinates (p, 2), a field (n, p) of three Gaussian patches in unit noise, and the patches (p, 3)."""
    rng = np.random.default_rng(seed)
    coords = rng.uniform(size=(p, 2))
    centres = np.array([[0.25, 0.25], [0.75, 0.35], [0.4, 0.78]])
    true_patterns = np.linalg.qr(np.exp(-np.sum((coords[:, None] - centres) ** 2, axis=2) / 0.03))[0]
    scores = rng.normal(size=(n, 3)) * [8, 6, 5]
    return coords, scores @ true_patterns.T * strength + rng.normal(size=(n, p)), true_patterns


def compute_subspace_distance(A, B):
    """Return the Frobenius distance between the projectors onto the orthonormal columns of `A` and `B`."""
    A = np.asarray(A)
    B = np.asarray(B)
    return np.sqrt(2) * np.linalg.norm(A - B @ (B.T @ A))


def pad_to_plane(coords):
    """Return `coords` (p, 1 or 2) as (p, 2), with y = 0 for sites on a line."""
    coords = np.asarray(coords, dtype=float)
    return np.pad(coords, [(0, 0), (0, 2 - coords.shape[1])])


def build_roughness_matrix(coords, space=PLANE):
    """Return the dense roughness matrix (p, p) of unweighted sites, in the order of `coords`."""
    sites = Sites(coords, space, weights=np.ones(len(coords)), sort_keys=np.arange(len(coords)))
    with limit_blas_threads():
        spectrum = sites.get_spectrum()
        modes = spectrum.modes[:, sites.site_indices]
        return modes.T * spectrum.roughness @ modes
