"""Quadrature points of polygons, for block kriging."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..arrays import FloatArray

MAX_PART_GRID_SIZE = 100_000  # cells of a part's bounding box, of which a thin diagonal part fills few


@dataclass(frozen=True, eq=False)
class Block:
    """An area, as q points whose weights sum to 1."""

    coords: FloatArray  # (q, 2)
    weights: FloatArray  # (q,)


def discretise_polygon(polygon: shapely.Geometry, point_count: int) -> Block:
    """Return about `point_count` cell centres inside `polygon`. Its largest parts each get at least one."""
    parts = shapely.get_parts(polygon)
    parts = parts[np.argsort(-shapely.area(parts), kind="stable")[:point_count]]
    areas = shapely.area(parts)
    cell_area = areas.sum() / point_count
    coords = [_discretise_part(part, cell_area) for part in parts]
    counts = [len(part_coords) for part_coords in coords]
    weights = np.repeat(areas / counts, counts) if cell_area else np.ones(sum(counts))
    return Block(np.concatenate(coords), weights / weights.sum())


def _discretise_part(part: shapely.Geometry, cell_area: float) -> FloatArray:
    """Return the centres inside `part` of cells of about `cell_area` that tile its bounding box."""
    west, south, east, north = shapely.bounds(part)
    spans = np.array([east - west, north - south])
    if cell_area and spans.all():
        cell_area = max(cell_area, spans.prod() / MAX_PART_GRID_SIZE)
        short_count = max(1, round(spans.min() / np.sqrt(cell_area)))
        long_count = max(1, round(spans.prod() / cell_area / short_count))
        column_count, row_count = (short_count, long_count) if spans[0] < spans[1] else (long_count, short_count)
        x = np.tile(west + (np.arange(column_count) + 0.5) * spans[0] / column_count, row_count)
        y = np.repeat(south + (np.arange(row_count) + 0.5) * spans[1] / row_count, column_count)
        shapely.prepare(part)
        is_inside = shapely.contains_xy(part, x, y)
        if is_inside.any():
            return np.column_stack([x[is_inside], y[is_inside]])
    return shapely.get_coordinates(shapely.point_on_surface(part))
