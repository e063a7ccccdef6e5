"""The estimators of mutual information against scikit-learn, brute force and closed forms."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import mutual_info_regression

from geovariate.core.learning import batches, ksg_neighbours, mutual_information
from geovariate.core.learning.choice import Rules
from geovariate.tests.helpers.learning_data import REFERENCE_ESTIMATORS, transform_to_rainfall
from geovariate.tests.helpers.reference_data import read_reference_csv, read_reference_json


def estimate_information(x, y, **rules):
    return Rules(**rules).build_estimator(y).estimate_columns(x[:, None])[0]


@pytest.mark.parametrize("n", [210, 2000])
@pytest.mark.parametrize("estimator_name", REFERENCE_ESTIMATORS)
def test_estimates_match_reference_values(estimator_name, n):
    pairs = read_reference_csv(f"selection/pairs_n{n}.csv")
    for case, values_by_size in read_reference_json("selection/expected.json")["cases"].items():
        expected = values_by_size[f"n{n}"]
        actual = max(
            0, estimate_information(pairs[f"{case}_x"], pairs[f"{case}_y"], **REFERENCE_ESTIMATORS[estimator_name])
        )
        if estimator_name == "knn3" and "rain" in case:
            minimum, maximum = expected["knn3_range_over_20_jitters"]
            assert minimum - 0.02 <= actual <= maximum + 0.02, case
        else:
            assert actual == pytest.approx(expected[estimator_name], abs=1e-8), case


@pytest.mark.parametrize("k", [1, 7])
def test_ksg_matches_scikit_learn_for_other_neighbour_counts(k):
    x, noise = np.random.default_rng(k).normal(size=(2, 500))
    expected = mutual_info_regression(x[:, None], x + noise, n_neighbors=k, random_state=0)[0]
    assert estimate_information(x, x + noise, neighbours=k) == pytest.approx(expected, abs=1e-8)


def make_jittered_transforms(z, rng):
    """Return z-scores of normal, zero-inflated, rounded, binary and log-normal transforms of `z`."""
    values = np.array([z, transform_to_rainfall(z), np.round(2 * z), z > 0.5, np.exp(3 * z)])
    return stats.zscore(values, axis=1) + 1e-9 * rng.normal(size=values.shape)


def count_neighbours_by_brute_force(x, y, k):
    distances_by_axis = [np.abs(np.subtract.outer(values, values))[x.argsort()] for values in (x, y)]
    radii = np.sort(np.maximum(*distances_by_axis))[:, [k]]
    return [(distances < radii).sum(axis=1) for distances in distances_by_axis]


@pytest.mark.parametrize(("n", "k"), [(20, 19), (21, 1), (257, 3), (600, 5)])
@pytest.mark.parametrize("tree_build_cost", [10**6, -(10**6)], ids=["windows", "tree"])
def test_marginal_counts_match_brute_force(n, k, tree_build_cost, monkeypatch):
    monkeypatch.setattr(ksg_neighbours, "TREE_QUERY_BLOCK_SIZE", 16)
    monkeypatch.setattr(ksg_neighbours, "TREE_BUILD_COST", tree_build_cost)
    rng = np.random.default_rng(n)
    z = np.sort(rng.normal(size=n))
    independent = make_jittered_transforms(rng.normal(size=n), rng)
    dependent = make_jittered_transforms(z + 0.1 * rng.normal(size=n), rng)
    batch = np.vstack([independent, dependent])
    for y in np.sort(make_jittered_transforms(z, rng)):
        x_counts, y_counts = ksg_neighbours.StripIndex(y, k).count_marginal_neighbours(batch)
        for x, *actual in zip(batch, x_counts, y_counts, strict=True):
            np.testing.assert_array_equal(actual, count_neighbours_by_brute_force(x, y, k))


@pytest.mark.parametrize(("rule", "bandwidth"), [("reference", 1500 ** (-1 / 6)), ("log", 1 / np.log(1500))])
def test_parzen_matches_its_formula_with_outliers_and_ties(rule, bandwidth):
    rng = np.random.default_rng(0)
    for x in (rng.standard_cauchy(1500), rng.integers(0, 2, 1500).astype(float), np.r_[-9999, rng.normal(size=1499)]):
        y = transform_to_rainfall(np.tanh(x) + rng.normal(size=1500))
        x_kernel, y_kernel = (
            np.exp(-(np.subtract.outer(z, z) ** 2) / (2 * bandwidth**2)) for z in stats.zscore([x, y], axis=1, ddof=1)
        )
        ratios = 1500 * (x_kernel * y_kernel).sum(axis=1) / (x_kernel.sum(axis=1) * y_kernel.sum(axis=1))
        actual = estimate_information(x, y, estimator="parzen", width=rule)
        assert actual == pytest.approx(np.log(ratios).mean(), abs=1e-8)


@pytest.mark.parametrize("estimator", ["neighbours", "parzen"])
def test_100_000_rows_match_closed_form_within_100_mb(estimator):
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    tracemalloc.start()
    actual = estimate_information(x, 0.6 * x + 0.8 * noise, estimator=estimator)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert actual == pytest.approx(-np.log(0.8), abs=0.01)
    assert peak_bytes < 100e6


def test_binary_variables_match_contingency_table():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, 1000)
    y = x ^ (rng.random(1000) < 0.1)
    expected = np.log(2) - stats.entropy([np.mean(x == y), np.mean(x != y)])
    assert estimate_information(x.astype(float), y.astype(float)) == pytest.approx(expected, abs=0.03)


@pytest.fixture
def int32_default_integer(monkeypatch):
    """Make `arange` and `cumsum` default to 32 bits in the estimator's modules, as in numpy 1 on Windows."""

    def wrap_function(function):
        def call_with_int32_default(*args, **kwargs):
            result = function(*args, **kwargs)
            return result.astype(np.int32) if result.dtype.kind == "i" and "dtype" not in kwargs else result

        return call_with_int32_default

    overrides = {"arange": wrap_function(np.arange), "cumsum": wrap_function(np.cumsum)}
    for module in (batches, ksg_neighbours, mutual_information):
        monkeypatch.setattr(module, "np", SimpleNamespace(**vars(np) | overrides))


@pytest.mark.usefixtures("int32_default_integer")
def test_tie_offsets_do_not_overflow_int32():
    x, noise = np.random.default_rng(0).normal(size=(2, 70_000))
    y = 0.6 * x + 0.8 * noise
    y[1] = y[0]
    assert estimate_information(x, y) == pytest.approx(-np.log(0.8), abs=0.01)


@pytest.mark.usefixtures("int32_default_integer")
def test_strip_keys_do_not_overflow_int32():
    # The widening search can hide misordered strips at a cost in time, so this checks the keys themselves.
    y = np.sort(np.random.default_rng(0).normal(size=2**20 + 1))
    keys = ksg_neighbours.StripIndex(y, 3)._key_template
    assert keys.min() >= 0
    assert keys.max() > np.iinfo(np.int32).max
