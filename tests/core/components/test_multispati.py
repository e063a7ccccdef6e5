"""MULTISPATI against multispaeti, Moran's I and planted structure."""

import numpy as np
import pytest

from geovariate.benchmarks.calibration import get_study
from geovariate.benchmarks.calibration.components import generate_planted_surface
from geovariate.core.areal.graph import Graph
from geovariate.core.areal.moran import moran
from geovariate.core.areal.proximity import nearest
from geovariate.core.components import multispati as multispati_module
from geovariate.core.components.multispati import multispati
from geovariate.core.errors import InputError
from geovariate.tests.helpers.reference_data import assert_close, read_reference_json


def make_case(**options):
    coords, X, _ = generate_planted_surface(np.random.default_rng(0), **options)
    return X, nearest(coords)


def test_axes_match_multispaeti():
    expected = read_reference_json("multispati/multispaeti.json")
    result = multispati(expected["X"], nearest(expected["coords"], 4), permutations=0)
    assert_close(result.eigenvalues, expected["eigenvalues"], 1e-10)
    assert_close(result.moran, expected["moran"], 1e-10)
    assert_close(np.abs(expected["components"] @ result.components.rotation), np.eye(4), 1e-9)


def test_moran_of_each_component_matches_the_moran_test_with_an_island():
    X, graph = make_case(amplitude=0.5)
    links = graph.list_links()
    graph = Graph.from_links(len(X), *links.pairs[links.first_rows > 0].T)
    result = multispati(X, graph, components=2, local_components=1, permutations=0)
    expected = [moran(scores, graph, permutations=0).statistic for scores in result.scores(X).T]
    assert_close(result.moran[[0, 1, -1]], expected, 1e-10)


def test_field_correlations_are_those_of_the_scores():
    X, graph = make_case(amplitude=0.5)
    result = multispati(X, graph, components=2, permutations=0)
    assert_close(result.components.field_correlations[:, :2], np.corrcoef(X.T, result.scores(X).T)[:8, 8:], 1e-10)


def test_alternation_on_a_ring_is_a_local_component():
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:, 1] = np.tile([1, -1], 50)
    result = multispati(X, Graph.from_links(100, np.arange(100), np.roll(np.arange(100), 1)))
    assert result.names[-1] == "local1"
    assert result.eigenvalues[-1] <= -1  # that of the alternating field alone
    assert result.components.rotation[:, -1].argmax() == 1


def test_compositions_have_one_axis_fewer():
    X, graph = make_case(amplitude=0.5)
    assert len(multispati(np.exp(X), graph, matrix="logratio", permutations=0).eigenvalues) == 7


@pytest.mark.parametrize("max_link_count", [20_000, 400])
def test_only_the_planted_surface_is_significant(monkeypatch, max_link_count):
    monkeypatch.setattr(multispati_module, "MAX_TESTED_LINK_COUNT", max_link_count)
    result = multispati(*make_case(amplitude=0.6), rule="parallel")
    assert result.names == ("sPC1",)
    assert result.global_p_values[0] < 0.05


@pytest.mark.parametrize("max_link_count", [20_000, 200])
def test_fields_without_geography_are_rarely_significant(monkeypatch, max_link_count):
    monkeypatch.setattr(multispati_module, "MAX_TESTED_LINK_COUNT", max_link_count)
    assert get_study("multispati", "no geography").run(50)["global structure"].mean <= 0.12


def test_too_many_local_components_are_rejected():
    with pytest.raises(InputError, match="LOCAL_COMPONENTS is 7"):
        multispati(*make_case(), components=2, local_components=7, permutations=0)
