"""Simulation studies of every test, interval and verdict: error rates, coverage and power.

Each module registers its family's studies with `register_study`. A study is a function of a random generator that
simulates one data set and returns what it measured on it: True or False for an event such as a rejection, or a number
such as the fraction of intervals that cover the truth. The harness averages over the replicates.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np

type Simulation = Callable[..., Mapping[str, Any]]


@dataclass(frozen=True)
class Estimate:
    """A mean over replicates, with its Monte Carlo standard error."""

    mean: float
    standard_error: float
    replicate_count: int


@dataclass(frozen=True)
class Study:
    """One tool in one scenario."""

    tool_id: str
    scenario: str
    replicate_count: int
    simulate: Simulation

    def run(self, replicate_count: int | None = None) -> dict[str, Estimate]:
        """Return each measure's estimate from the seeds 0, 1... below `replicate_count`, or the study's own count."""
        replicates = [
            self.simulate(np.random.default_rng(seed)) for seed in range(replicate_count or self.replicate_count)
        ]
        names = dict.fromkeys(name for replicate in replicates for name in replicate)
        return {name: _estimate_mean([replicate.get(name, np.nan) for replicate in replicates]) for name in names}


_STUDIES: list[Study] = []


def register_study(
    tool_id: str, scenario: str, replicate_count: int, **options: Any
) -> Callable[[Simulation], Simulation]:
    """Return a decorator that registers a simulation. Stack several for several scenarios.

    Args:
        tool_id: The tool that is measured.
        scenario: The data and the truth, in a few words.
        replicate_count: The number of data sets in `make calibrate`.
        **options: Keyword arguments for the simulation, after its generator.
    """
    insertion_index = len(_STUDIES)  # stacked decorators are applied from the bottom up

    def register_simulation(simulate: Simulation) -> Simulation:
        _STUDIES.insert(insertion_index, Study(tool_id, scenario, replicate_count, partial(simulate, **options)))
        return simulate

    return register_simulation


def load_studies() -> list[Study]:
    """Import every family's module and return all studies."""
    for module in iter_modules(__path__):
        if module.name != "__main__":
            import_module(f"{__name__}.{module.name}")
    return list(_STUDIES)


def get_study(tool_id: str, scenario: str) -> Study:
    """Return the study of `tool_id` in `scenario`, for a test that runs it with few replicates."""
    return next(study for study in load_studies() if (study.tool_id, study.scenario) == (tool_id, scenario))


def _estimate_mean(measurements: list[Any]) -> Estimate:
    values = np.array(measurements, dtype=float)
    values = values[~np.isnan(values)]  # a measure may not apply to every replicate
    if len(values) < 2:
        return Estimate(np.nan, np.nan, len(values))
    return Estimate(float(values.mean()), float(values.std(ddof=1) / len(values) ** 0.5), len(values))
