"""Polygons, graphs and reference data for the tests of the areal methods."""

import sqlite3
from contextlib import closing

import numpy as np
import shapely

from geovariate.core.areal.graph import Graph
from geovariate.tests.helpers.reference_data import get_reference_path, parse_column, read_reference_csv

# The response and the explanatory fields of each reference data set.
REFERENCE_FORMULAS = {
    "columbus": ("crime", ["inc", "hoval"]),
    "nc_sids": ("ft_sid", ["ft_nw"]),
    "ny8": ("z", ["pexposure", "pctage65p", "pctownhome"]),
    "scotland": ("log_smr", ["aff"]),
}
GEOPACKAGE_HEADER_SIZE = 8
GEOPACKAGE_ENVELOPE_SIZES = (0, 32, 48, 48, 64)


def read_reference_layer(file_name, layer_name=None):
    """Return the repaired polygons and the columns of a reference GeoPackage."""
    uri = f"{get_reference_path(f'areal/{file_name}').as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        geometry_columns = dict(database.execute("SELECT table_name, column_name FROM gpkg_geometry_columns"))
        layer_name = layer_name or next(iter(geometry_columns))
        cursor = database.execute(f'SELECT * FROM "{layer_name}" ORDER BY uid')
        names = [description[0] for description in cursor.description]
        columns = dict(zip(names, zip(*cursor, strict=True), strict=True))
    polygons = shapely.from_wkb([extract_wkb(blob) for blob in columns.pop(geometry_columns[layer_name])])
    for row in np.flatnonzero(~shapely.is_valid(polygons)):
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(polygons[row])))
        polygons[row] = shapely.multipolygons(parts[shapely.get_dimensions(parts) == 2])
    return polygons, {name: parse_column(cells) for name, cells in columns.items()}


def extract_wkb(blob):
    envelope_type = blob[3] >> 1 & 7
    return blob[GEOPACKAGE_HEADER_SIZE + GEOPACKAGE_ENVELOPE_SIZES[envelope_type] :]


def read_reference_pairs(name, rule="queen"):
    """Return the reference links of a data set as pairs of IDs, which start at 1."""
    return np.column_stack(list(read_reference_csv(f"areal/{name}/{rule}_edges.csv").values())).tolist()


def read_queen_data(name):
    """Return the reference queen graph and the columns of a data set."""
    _, columns = read_reference_layer(f"{name}/data.gpkg")
    return Graph.from_links(len(columns["uid"]), *np.transpose(read_reference_pairs(name)) - 1), columns


def list_pairs(graph, first_id=0):
    return (graph.list_links().pairs + first_id).tolist()


def make_squares(side_count):
    x, y = np.indices((side_count, side_count)).reshape(2, -1)
    return shapely.box(x, y, x + 1, y + 1)


def make_lattice_graph(side_count):
    """Return the rook graph of `make_squares`."""
    rows = np.arange(side_count**2).reshape(side_count, side_count)
    first_rows = np.r_[rows[1:].ravel(), rows[:, 1:].ravel()]
    second_rows = np.r_[rows[:-1].ravel(), rows[:, :-1].ravel()]
    return Graph.from_links(side_count**2, first_rows, second_rows)


def make_voronoi_cells(count, rng):
    return shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(rng.random((count, 2)))))


def intersect_all_pairs(polygons, *, rook):
    """Return the contiguous pairs, by a GEOS intersection of every pair."""
    pairs = np.column_stack(np.triu_indices(len(polygons), 1))
    intersections = shapely.intersection(*polygons[pairs.T])
    is_linked = shapely.length(intersections) > 0 if rook else ~shapely.is_empty(intersections)
    return pairs[is_linked].tolist()
