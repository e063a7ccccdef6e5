"""Variable selection and the network, compared with equivalent scikit-learn code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.learning.choice import Rules
from ...core.learning.network import neural_network
from ...core.learning.selection import select_variables
from ..cases import Job, register_case, register_sample_case
from ..paths import SAMPLES_DIRECTORY
from ..peers import PeerResult, run_python_peer
from ..workspace import Workspace, make_uniform_points
from .gwr import RegressionData, write_regression_layer

FIELD_COUNT = 152
MAX_PEER_ROW_COUNT = 10_000  # larger cases time only the tool

SKLEARN_RANKING_SCRIPT = """from sklearn.feature_selection import mutual_info_regression
def job():
    return mutual_info_regression(X, y, random_state=0)"""
SKLEARN_PARZEN_SCRIPT = """from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import StandardScaler
def estimate_log_density(*columns):
    Z = StandardScaler().fit_transform(np.column_stack(columns))
    return KernelDensity(bandwidth=len(y) ** (-1 / 6)).fit(Z).score_samples(Z)
y_log_density = estimate_log_density(y)
def job():
    return np.mean(estimate_log_density(x, y) - estimate_log_density(x) - y_log_density)"""
SKLEARN_NETWORK_SCRIPT = """from sklearn.feature_selection import SelectKBest, f_regression, mutual_info_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
network = MLPRegressor(hidden_layer_sizes=(10, 10, 10), activation="tanh", solver="lbfgs", alpha=1, random_state=0)
model_specs = (mutual_info_regression, network), (f_regression, network), (f_regression, LinearRegression())
def job():
    models = [make_pipeline(SelectKBest(score, k=5), StandardScaler(), model) for score, model in model_specs]
    predicted = [cross_val_predict(model, X, y, groups=folds, cv=GroupKFold(5)) for model in models][0]
    models[0].fit(X, y)
    return 1 - np.mean((predicted - y) ** 2) / y.var()"""

SAMPLE_CANDIDATES = [
    "rain_model",
    "humidity",
    "dew_point",
    "wind_east",
    "lift",
    *(f"other_{j:02}" for j in range(1, 46)),
]
SAMPLE_PARAMETERS = {"INPUT": SAMPLES_DIRECTORY / "rain.gpkg", "DEPENDENT": "rain", "EXPLANATORY": SAMPLE_CANDIDATES}
register_sample_case("selectvariables", "OUTPUT", **SAMPLE_PARAMETERS)
register_sample_case("neuralnetwork", "OUTPUT", **SAMPLE_PARAMETERS, COUNT=4)


def _make_rainfall_data(n: int) -> RegressionData:
    """Return candidates in correlated groups of four, and zero-inflated rainfall that depends on three groups."""
    rng = np.random.default_rng(n)
    causes = rng.normal(size=(n, FIELD_COUNT // 4))
    X = causes.repeat(4, axis=1) + rng.normal(size=(n, FIELD_COUNT)) * np.tile([0.1, 0.3, 1, 2], FIELD_COUNT // 4)
    latent_rainfall = causes[:, 0] + 0.7 * causes[:, 1] ** 2 + 0.6 * causes[:, 2] + 0.6 * rng.normal(size=n)
    return make_uniform_points(n, rng), X, 3 * np.maximum(latent_rainfall - 1, 0) ** 1.3


@register_case("selectvariables", "small: 200 rows by 152 fields", 200)
@register_case("selectvariables", "2,000 rows", 2_000)
@register_case("selectvariables", "large: 10,000 rows", 10_000)
@register_case("selectvariables", "huge: 100,000 rows", 100_000)
def _prepare_selection(workspace: Workspace, n: int) -> Job:
    data = _make_rainfall_data(n)
    coords, X, y = data
    if n > MAX_PEER_ROW_COUNT:
        return Job(parameters=write_regression_layer(workspace, data))
    return Job(
        run_core=lambda: select_variables(X, y, coords=coords),
        parameters=write_regression_layer(workspace, data),
        run_peers=lambda _: [run_python_peer("scikit-learn", SKLEARN_RANKING_SCRIPT, X=X, y=y)],
        describe_result=lambda result: f"ours adds {len(result.chance.null_scores):,} shuffles",
    )


@register_case("selectvariables", "Parzen, 200 rows", 200)
@register_case("selectvariables", "Parzen, 10,000 rows", 10_000)
def _prepare_parzen_selection(workspace: Workspace, n: int) -> Job:
    _, X, y = _make_rainfall_data(n)

    def run_peers(_: Any) -> Iterator[PeerResult]:
        peer = run_python_peer("scikit-learn", SKLEARN_PARZEN_SCRIPT, x=X[:, 0], y=y)
        yield replace(peer, seconds=peer.seconds * FIELD_COUNT, note="scaled up from one field, without shuffles")

    return Job(run_core=lambda: select_variables(X, y, rules=Rules(estimator="parzen")), run_peers=run_peers)


@register_case("neuralnetwork", "small: 200 rows by 152 fields", 200)
@register_case("neuralnetwork", "2,000 rows", 2_000)
@register_case("neuralnetwork", "large: 10,000 rows", 10_000)
@register_case("neuralnetwork", "huge: 100,000 rows", 100_000)
def _prepare_network(workspace: Workspace, n: int) -> Job:
    data = _make_rainfall_data(n)
    coords, X, y = data
    parameters = write_regression_layer(workspace, data) | {"COUNT": 5}
    if n > MAX_PEER_ROW_COUNT:
        return Job(parameters=parameters)
    return Job(
        run_core=lambda: neural_network(X, y, coords=coords, rules=Rules(count=5)),
        parameters=parameters,
        run_peers=lambda result: [
            run_python_peer("scikit-learn", SKLEARN_NETWORK_SCRIPT, X=X, y=y, folds=result.fold_indices).add_note(
                lambda r2: f"its {r2[0]:.2f}"
            )
        ],
        describe_result=lambda result: f"held-out R² {result.held_out.scores.r2:.2f}",
    )
