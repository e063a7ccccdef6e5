"""Random points in a window."""

import numpy as np
import shapely
from scipy.stats import chisquare

from geovariate.core.points.rejection_sampler import RejectionSampler
from geovariate.core.points.window import Window
from geovariate.core.space import PLANE
from geovariate.core.spatial.projections import CylindricalEqualArea


def test_counts_on_distant_islands_are_proportional_to_area():
    islands = [shapely.box(0, 0, 1, 1), shapely.Polygon([(900, 0), (902, 0), (900, 3)]), shapely.box(0, 700, 8, 700.25)]
    projection = CylindricalEqualArea.from_direction(np.array([[5.0, 9.0]]), np.array([7.0, 3.0]), PLANE)
    sampler = RejectionSampler(Window.from_polygons(islands), projection)
    coords = sampler.draw_points(30_000, np.random.default_rng(0))
    counts = [shapely.intersects_xy(island, *coords.T).sum() for island in islands]
    assert chisquare(counts, [5_000, 15_000, 10_000]).pvalue > 0.01
