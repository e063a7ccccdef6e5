"""Simulated data and reference solutions for variograms and kriging. Imports no QGIS."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from geovariate.core.geostats.models import VariogramModel
from geovariate.core.geostats.survey import Survey

NUGGET = 0.2
SILL = 1.2
RANGE = 15.0
MODEL = VariogramModel("exponential", nugget=NUGGET, partial_sill=1.0, range=RANGE)


@dataclass(frozen=True)
class ReferenceKriging:
    mean: np.ndarray
    variance: np.ndarray
    lognormal_mean: np.ndarray  # the unbiased predictor of exp(value)


def simulate_exponential_field(coords, rng, model_range, nugget=0.0, wave_count=600):
    """Return values with covariance exp(-d / model_range) plus noise, by sampling its Cauchy spectral density."""
    frequencies = rng.normal(size=(2, wave_count)) / np.abs(rng.normal(size=wave_count)) / model_range
    phases = (coords @ frequencies + rng.uniform(0, 2 * np.pi, wave_count)).astype(np.float32)
    return np.sqrt(2 / wave_count) * np.cos(phases).sum(axis=1) + np.sqrt(nugget) * rng.normal(size=len(coords))


def make_uniform_data(n, seed=0, model_range=RANGE, nugget=NUGGET):
    """Return uniform coordinates in a 100 x 100 square, their simulated values, and the generator for further draws."""
    rng = np.random.default_rng(seed)
    coords = rng.uniform(0, 100, (n, 2))
    return coords, simulate_exponential_field(coords, rng, model_range, nugget), rng


def make_uniform_survey(n, seed=0, model_range=RANGE):
    coords, values, _ = make_uniform_data(n, seed, model_range)
    return Survey(coords, values)


def make_lattice(column_count, row_count):
    return np.indices((column_count, row_count)).reshape(2, -1).T


def compute_reference_covariances(coords, model_range=RANGE):
    """Return the covariance matrix of observations at `coords` under `MODEL`, or with another range."""
    return np.exp(-cdist(coords, coords) / model_range) + NUGGET * np.eye(len(coords))


def solve_reference_kriging(distances, target_distances, values, terms, target_terms):
    """Solve the textbook universal kriging equations of `MODEL`, with one row per observation."""
    n, p = terms.shape
    covariances = np.exp(-distances / RANGE) + NUGGET * np.eye(n)
    system = np.block([[covariances, terms], [terms.T, np.zeros((p, p))]])
    right_hand_sides = np.vstack([np.exp(-target_distances / RANGE), target_terms.T])
    solution = np.linalg.solve(system, right_hand_sides)
    weights = solution[:n]
    mean = values @ weights
    predictor_variance = np.sum(weights * (covariances @ weights), axis=0)
    return ReferenceKriging(
        mean=mean,
        variance=SILL - np.sum(solution * right_hand_sides, axis=0),
        lognormal_mean=np.exp(mean + (SILL - predictor_variance) / 2),
    )
