import gc
import threading
from queue import SimpleQueue

import numpy as np
import pytest
from scipy.sparse.linalg import splu

from geovariate.core.areal.autoregression import areal_regression
from geovariate.core.areal.car import car_matrix
from geovariate.core.areal.contiguity import contiguity
from geovariate.core.areal.disease import disease_map
from geovariate.core.numerics import sparse_ldl
from geovariate.tests.helpers.areal_maps import make_squares


@pytest.mark.parametrize("method", ["regression", "matrix", "disease"])
def test_every_factor_is_freed_on_its_creating_thread(method, monkeypatch):
    """On any other thread SciPy leaks it, by hundreds of megabytes per run."""
    creation_events = []
    release_results = SimpleQueue()

    class TrackedFactor:
        def __init__(self, *arguments, **options):
            self.lu = splu(*arguments, **options)
            self.creating_thread = threading.current_thread()
            creation_events.append(None)

        def __getattr__(self, name):
            return getattr(self.lu, name)

        def __del__(self):
            release_results.put(threading.current_thread() is self.creating_thread)

    monkeypatch.setattr(sparse_ldl, "splu", TrackedFactor)
    graph = contiguity(make_squares(8)).graph
    rng = np.random.default_rng(0)
    options = {"progress": lambda fraction: None}
    counts = np.r_[np.nan, rng.poisson(20, 63)]
    if method == "regression":
        areal_regression(rng.normal(size=64), counts, graph, model="error", **options)
    elif method == "matrix":
        car_matrix(graph, **options)
    else:
        disease_map(counts, np.full(64, 20.0), graph, max_draws=400, **options)
    gc.collect()
    assert creation_events
    assert all(release_results.get(timeout=30) for _ in creation_events)
