"""Block kriging and conditional simulation, against each other and closed forms. The tools' tests use gstat."""

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from geovariate.core.errors import InputError
from geovariate.core.geostats.block_kriging import build_polygon_block, predict_blocks
from geovariate.core.geostats.discretisation import discretise_polygon
from geovariate.core.geostats.kriging import Kriging
from geovariate.core.geostats.models import VariogramModel
from geovariate.core.geostats.simulation import check_simulation_size, simulate_conditionally
from geovariate.core.geostats.survey import Survey
from geovariate.core.geostats.transforms import Transform
from geovariate.core.space import EARTH
from geovariate.tests.helpers.geostats import MODEL, make_uniform_data, make_uniform_survey

NO_COVARIATES = np.empty((1, 0))


@pytest.mark.parametrize(
    "polygon",
    [
        shapely.box(0, 0, 100, 60).difference(shapely.box(10, 10, 60, 50)),
        shapely.LineString([(0, 0), (100, 73)]).buffer(0.3),
        shapely.box(0, 0, 100, 0.01),
        shapely.MultiPolygon([shapely.box(0, 0, 3, 3), shapely.box(99, 99, 100, 100)]),
    ],
    ids=["hole", "diagonal", "sliver", "islands"],
)
def test_discretisation_lies_inside_and_has_the_centroid(polygon):
    block = discretise_polygon(polygon, 100)
    assert shapely.contains_xy(polygon, *block.coords.T).all()
    assert_allclose(block.weights @ block.coords, polygon.centroid.coords[0], atol=2.5)


def test_block_in_degrees_is_weighted_by_area():
    coords, values, _ = make_uniform_data(30)
    kriging = Kriging(Survey(coords * 0.8, values, space=EARTH), MODEL)
    block = build_polygon_block(kriging, shapely.box(0, 0, 60, 90), lambda coords: coords)
    assert block.weights @ np.sin(np.radians(block.coords[:, 1])) == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("width", [5, 90])
def test_local_block_matches_global_block(width):
    data = make_uniform_survey(600)
    results = []
    for max_points in (30, 0):
        kriging = Kriging(data, MODEL, max_points=max_points)
        block = build_polygon_block(kriging, shapely.box(5, 5, 5 + width, 5 + width), lambda coords: coords)
        results.append(predict_blocks(kriging, [block].__getitem__, NO_COVARIATES))
    actual, expected = results
    assert actual.predicted == pytest.approx(expected.predicted, abs=0.1 * expected.standard_error[0])
    assert actual.standard_error == pytest.approx(expected.standard_error, rel=0.02)


@pytest.mark.parametrize("transform", [Transform(0.0), Transform(0.5, is_non_negative=True)], ids=["log", "root"])
def test_transformed_block_matches_the_mean_of_simulations(transform):
    coords, latent, _ = make_uniform_data(25)
    data = Survey(coords, np.exp(latent / 2)).copy_with_transform(transform)
    kriging = Kriging(data, VariogramModel("exponential", 0, 0.3, 15))
    block = discretise_polygon(shapely.box(40, 40, 60, 60), 9)
    actual = predict_blocks(kriging, [block].__getitem__, NO_COVARIATES)
    means = simulate_conditionally(kriging, block.coords, count=50_000).mean(axis=1)
    assert actual.predicted[0] == pytest.approx(means.mean(), rel=0.01)
    assert actual.variance[0] == pytest.approx(means.var(), rel=0.04)
    assert actual.compute_exceedance(np.quantile(means, 0.8))[0] == pytest.approx(0.2, abs=0.02)


def test_oversized_simulation_raises_input_error():
    with pytest.raises(InputError, match="fewer SIMULATIONS"):
        check_simulation_size(100_000, 1_000)
