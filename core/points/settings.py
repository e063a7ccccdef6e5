"""Defaults, validation and size limits of the settings of Ripley's K."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray, IntArray
from ..errors import InputError
from ..space import Space
from ..validation import check_choice, check_size_limit
from .estimator import CORRECTIONS, NORMALISATIONS, SCALINGS
from .window import Window

DUPLICATE_MODES = ("keep", "merge")
NULL_MODELS = ("labelling", "independent")
MAX_STEP_COUNT = 1_000
MAX_SIMULATION_COUNT = 9_999
MAX_PAIR_COUNT = 500_000_000_000  # over the data and all simulations
MAX_DISTANCE_DEGREES = 80  # on the sphere; the gnomonic projection diverges at 90
PAIR_COUNT_SAMPLE_SIZE = 5_000

DEFAULT_STEP_COUNT = 50
SUBSTEP_COUNT = 10
FINE_STEP_MULTIPLES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14, 16, 18, 25, 35, 45)  # of a step over SUBSTEP_COUNT
MIN_EXPECTED_PAIR_COUNT = 3  # with fewer, even the absence of pairs is not significant
BANDWIDTH_RATIO = 0.5  # of an estimated intensity, to the maximum distance

DEFAULT_SIMULATION_COUNT = 199
REDUCED_SIMULATION_COUNT = 39  # the default above either of the following sizes
LARGE_POINT_COUNT = 50_000
LARGE_POINT_SEGMENT_PRODUCT = 50_000_000

# The default distance aims at this number of ordered pairs, within these limits on the neighbours per point.
DEFAULT_PAIR_COUNT = 20_000_000
MIN_DEFAULT_NEIGHBOUR_COUNT = 100
MAX_DEFAULT_NEIGHBOUR_COUNT = 1_000


def compute_default_distance(point_count: int, area: float) -> float:
    """Return a quarter of the side of a square of `area`, reduced if `point_count` points would have too many pairs."""
    neighbour_count = np.clip(
        DEFAULT_PAIR_COUNT / point_count, MIN_DEFAULT_NEIGHBOUR_COUNT, MAX_DEFAULT_NEIGHBOUR_COUNT
    )
    return float(min(area**0.5 / 4, (neighbour_count * area / (np.pi * point_count)) ** 0.5))


def choose_distances(
    max_distance: float, step_count: int | None, pair_density: float, correction: str
) -> tuple[FloatArray, IntArray]:
    """Choose the distances r.

    Args:
        max_distance: The last distance.
        step_count: The number of equal steps. None selects `DEFAULT_STEP_COUNT`, with finer first steps.
        pair_density: The number of pairs per unit area of the window. Finer steps begin where enough are expected.
        correction: The edge correction. The border correction gets no finer steps, as its cost grows with their square.

    Returns:
        Equally spaced distances, and the indices of those that are r.
    """
    is_refined = step_count is None and correction != "border"
    step_count = step_count or DEFAULT_STEP_COUNT
    fine_count = step_count * SUBSTEP_COUNT
    fine_multiples = np.array(FINE_STEP_MULTIPLES)
    expected_pair_counts = pair_density * np.pi * (fine_multiples * max_distance / fine_count) ** 2
    if not is_refined or expected_pair_counts[fine_multiples < SUBSTEP_COUNT].max() < MIN_EXPECTED_PAIR_COUNT:
        return np.arange(1, step_count + 1, dtype=float) * max_distance / step_count, np.arange(step_count)
    multiples = np.union1d(
        fine_multiples[expected_pair_counts >= MIN_EXPECTED_PAIR_COUNT], np.arange(1, step_count + 1) * SUBSTEP_COUNT
    )
    return np.arange(1, fine_count + 1, dtype=float) * max_distance / fine_count, multiples - 1


def choose_simulation_count(point_count: int, window: Window) -> int:
    """Return the default number of simulations for `point_count` points in `window`."""
    if point_count > LARGE_POINT_COUNT or point_count * window.segment_count > LARGE_POINT_SEGMENT_PRODUCT:
        return REDUCED_SIMULATION_COUNT
    return DEFAULT_SIMULATION_COUNT


def check_choices(*, correction: str, normalisation: str, null_model: str, scaling: str, duplicates: str) -> None:
    """Raise `InputError` if `correction`, `normalisation`, `null_model`, `scaling` or `duplicates` is unknown."""
    check_choice(duplicates, DUPLICATE_MODES, "treatment of duplicates")
    check_choice(correction, CORRECTIONS, "edge correction")
    check_choice(normalisation, NORMALISATIONS, "normalisation")
    check_choice(null_model, NULL_MODELS, "null hypothesis")
    check_choice(scaling, SCALINGS, "scaling of the intensity")


def check_counts(step_count: int | None, simulation_count: int) -> None:
    """Raise `InputError` if `step_count` or `simulation_count` is out of range."""
    if step_count is not None and step_count < 1:
        raise InputError(f"The number of distances (STEPS) must be at least 1, not {step_count}.")
    if simulation_count < 0:
        raise InputError(f"The number of simulations (SIMULATIONS) must be 0 or more, not {simulation_count}.")
    check_size_limit(step_count or 0, MAX_STEP_COUNT, "distance", "Reduce STEPS.")
    check_size_limit(simulation_count, MAX_SIMULATION_COUNT, "simulation", "Reduce SIMULATIONS.")


def check_distance(distance: float, space: Space, label: str) -> None:
    """Raise `InputError`, naming the parameter by `label`, if `distance` is not positive or too long for `space`."""
    if not 0 < distance < np.inf:
        raise InputError(f"{label} must be above zero, not {distance:g}. Increase it, or leave it empty.")
    if space.radius is not None and distance > (limit := np.radians(MAX_DISTANCE_DEGREES) * space.radius):
        raise InputError(f"{label} is {distance:,.0f}, and on the globe the limit is {limit:,.0f}. Reduce it.")


def check_pair_count(
    coords: FloatArray,
    window: Window,
    distance: float,
    *,
    simulation_count: int,
    keeps_locations: bool,
    parameter_name: str,
) -> None:
    """Estimate the number of pairs from a subsample, and refuse more than `MAX_PAIR_COUNT`.

    Args:
        coords: The observed points (n, 2).
        window: The study area.
        distance: The maximum distance of a pair.
        simulation_count: The number of further patterns.
        keeps_locations: Whether those have the observed locations rather than uniform ones.
        parameter_name: The parameter that sets `distance`, for the message.

    Raises:
        InputError: If there are too many pairs.
    """
    total_pair_count = len(coords) ** 2 / 2
    if total_pair_count * (simulation_count + 1) <= MAX_PAIR_COUNT:
        return
    tree = cKDTree(window.space.embed(coords[:: 1 + len(coords) // PAIR_COUNT_SAMPLE_SIZE]))
    observed_fraction = (tree.count_neighbors(tree, window.space.convert_arc_to_chord(distance)) - tree.n) / tree.n**2
    simulated_fraction = observed_fraction if keeps_locations else min(1.0, np.pi * distance**2 / window.area)
    pair_count = total_pair_count * (observed_fraction + simulation_count * simulated_fraction)
    remedy = f"Reduce {parameter_name}"
    if simulation_count > 1:
        remedy += " or SIMULATIONS"
    check_size_limit(pair_count, MAX_PAIR_COUNT, "pair", f"{remedy}.")
