"""Simulated data, textbook kernels and reference cases for the tests of local models."""

from dataclasses import dataclass

import numpy as np

from geovariate.tests.helpers.reference_data import read_reference_csv

# Weight as a function of u = distance / radius.
REFERENCE_KERNELS = {
    "bisquare": lambda u: np.maximum(1 - u**2, 0) ** 2,
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "exponential": lambda u: np.exp(-u),
    "tricube": lambda u: np.maximum(1 - u**3, 0) ** 3,
    "boxcar": lambda u: 1.0 * (u <= 1),
}


def make_clustered_data(n, seed=0, field_count=2):
    """Return coords, X and y: six clusters of very different density, and a slope that varies from west to east."""
    rng = np.random.default_rng(seed)
    cluster_indices = rng.integers(0, 6, n)
    centres = rng.uniform(0, 100, (6, 2))
    cluster_sd = np.geomspace(0.5, 20, 6)
    coords = centres[cluster_indices] + rng.normal(size=(n, 2)) * cluster_sd[cluster_indices, None]
    X = rng.normal(size=(n, field_count))
    y = 1 + np.sin(coords[:, 0] / 15) * X[:, 0] + X[:, 1] + rng.normal(size=n) / 2
    return coords, X, y


def compute_planar_distances(locations, coords):
    """Return the Euclidean distances (m, n) from `locations` (m, 2) to `coords` (n, 2)."""
    return np.linalg.norm(locations[:, None] - coords, axis=2)


def compute_reference_weights(distances, kernel, bandwidth, adaptive=True):
    """Return the dense kernel weights (m, n) for `distances` (m, n), with mgwr's adaptive radius."""
    radii = np.sort(distances)[:, [int(bandwidth) - 1]] * 1.0000001 if adaptive else bandwidth
    return REFERENCE_KERNELS[kernel](distances / radii)


def read_reference_case(case, key="data"):
    """Return coords, X and y (None if absent) of the table that `case[key]` names."""
    table = read_reference_csv(f"gwr/data/{case[key]}.csv")
    axis_names = ("cx", "cy") if "cx" in table else ("utmX", "utmY")
    coords = np.column_stack([table[name] for name in axis_names])
    X = np.column_stack([table[name] for name in case["explanatory"]])
    return coords, X, table.get(case["dependent"])


def get_estimate_columns(estimates):
    """Return the columns of `estimates` by their names in the reference tables: b_<term>, se_<term> and t_<term>."""
    tables = {"b": estimates.coefficients, "se": estimates.standard_errors, "t": estimates.t}
    return {
        f"{prefix}_{term}": table[:, j] for prefix, table in tables.items() for j, term in enumerate(estimates.terms)
    }


@dataclass(frozen=True)
class ReferenceGwr:
    coefficients: np.ndarray  # (m, p)
    unscaled_variances: np.ndarray  # (m, p) over the error variance
    inverse: np.ndarray  # (m, p, p) of X'WX


def fit_reference_gwr(distances, X, y, kernel, bandwidth, adaptive=True):
    """Fit weighted least squares with dense matrices, at each row of `distances` (m, n)."""
    design = np.column_stack([np.ones(len(y)), X])
    weighted_design = compute_reference_weights(distances, kernel, bandwidth, adaptive)[:, None] * design.T
    inverse = np.linalg.inv(weighted_design @ design)
    smoother = inverse @ weighted_design
    return ReferenceGwr(smoother @ y, np.sum(smoother**2, axis=2), inverse)


def compute_reference_aicc(distances, X, y, kernel, bandwidth):
    """Return the AICc of `fit_reference_gwr` at the data points, for an adaptive `bandwidth`."""
    fit = fit_reference_gwr(distances, X, y, kernel, bandwidth)
    n = len(y)
    design = np.column_stack([np.ones(n), X])
    rss = np.sum((y - np.sum(fit.coefficients * design, axis=1)) ** 2)
    hat_trace = np.einsum("ni,nij,nj->", design, fit.inverse, design)
    return n * np.log(2 * np.pi * rss / n) + n + 2 * n * (hat_trace + 1) / (n - hat_trace - 2)
