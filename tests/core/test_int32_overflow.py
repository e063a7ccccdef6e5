"""Large inputs do not overflow the 32-bit default integer of numpy 1.26 on Windows."""

import subprocess
import sys

import numpy as np
import pytest

from geovariate.tests.helpers.int32_emulation import compile_with_int32

# Beyond 46,340 rows, a product of two row indices overflows.
SCRIPT = """
from geovariate.tests.helpers.int32_emulation import install_import_hook
install_import_hook()

import numpy as np
import shapely
from geovariate.core.areal.autoregression import areal_regression
from geovariate.core.areal.contiguity import contiguity
from geovariate.core.areal.local_moran import local_moran
from geovariate.core.areal.moran import moran
from geovariate.core.areal.proximity import nearest
from geovariate.core.learning.selection import select_variables
from geovariate.core.local.gwr import gwr
from geovariate.core.spatial.neighbour_search import NeighbourIndex

rng = np.random.default_rng(0)
east, north = np.indices((260, 260)).reshape(2, -1)
coords = rng.uniform(size=(len(east), 2))
X = rng.normal(size=(len(east), 2))
y = X[:, 0] + rng.normal(size=len(east))

graph = contiguity(shapely.box(east, north, east + 1, north + 1), rook=True).graph
assert graph.link_count == 2 * 260 * 259
assert abs(moran(y, graph, permutations=9).statistic) < 0.02
assert local_moran(y, graph, permutations=19).significant().sum() == 0
assert abs(areal_regression(X, y, graph, model="error").coefficients[1] - 1) < 0.02
assert nearest(coords, 2).neighbour_counts.min() == 2
assert abs(gwr(coords, X, y, bandwidth=30).predict(coords, X).predicted.mean() - y.mean()) < 0.02
assert select_variables(X, np.maximum(y, -1), shuffles=50).selected[0] == "x1"  # ties among many distinct values
assert sum(len(leaf.rows) for leaf in NeighbourIndex(rng.uniform(size=(600_000, 2))).leaves) == 600_000
"""


@pytest.mark.parametrize(
    "statement",
    [
        "np.arange(n) * n",
        "np.ones(n, dtype=bool).cumsum() * n",
        "np.append(0, np.ones(n, dtype=bool)).cumsum() * n",
        "np.r_[0, np.ones(n, dtype=bool)].cumsum() * n",
        "np.full(n, n).sum()",
        "np.ones(n, dtype=bool).sum() ** 2",
        "keys = np.zeros(n, dtype=int) + n; keys *= n",
    ],
)
def test_emulation_detects_overflow(statement):
    with pytest.raises(OverflowError):
        exec(compile_with_int32(statement, "<test>"), {"np": np, "n": 50_000})


def test_emulation_accepts_64_bit_indices():
    namespace = {"np": np, "n": 50_000}
    exec(compile_with_int32("result = np.flatnonzero(np.ones(n))[-1] * n", "<test>"), namespace)
    assert namespace["result"] == 49_999 * 50_000


def test_large_inputs_do_not_overflow():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
