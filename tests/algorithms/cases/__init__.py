"""The cases that the test_every_tool_* modules run. Each family's module lists its `CASES`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import shapely

ROW_COUNT = 81
FIELDS = ("y", "a", "b", "c", "count", "expected", "present")


@dataclass(frozen=True)
class Case:
    tool: str
    parameters: dict  # besides INPUT and the outputs; any of FIELDS and "uid" may be named
    geometry: str | None = "point"  # "point", "polygon", or None for a table without geometry
    extends: str | None = "OUTPUT"  # the output that keeps every input feature
    result: str | None = None  # one of its columns that is NULL exactly where a row was excluded
    tables: tuple[str, ...] = ()  # other vector outputs to compare, row by row
    inputs: Callable | None = None  # directory -> parameters, for a tool whose INPUT is not the standard layer
    tolerance: float = 1e-7
    exempt: dict = field(default_factory=dict)  # test name -> why it does not apply
    variant: str = ""

    def __str__(self):
        return f"{self.tool}-{self.variant}" if self.variant else self.tool

    @property
    def fields(self):
        """The standard fields that the parameters name."""
        values = []
        for value in self.parameters.values():
            values += value if isinstance(value, list) else [value]
        return [name for name in values if name in FIELDS]


def load_cases():
    return [case for module in iter_modules(__path__) for case in import_module(f"{__name__}.{module.name}").CASES]


def make_standard_data(geometry):
    """Return columns and geometries of a 9 km square in UTM: scattered points, or their Voronoi cells."""
    rng = np.random.default_rng(7)
    unit_coords = (np.indices((9, 9)).reshape(2, -1).T + rng.uniform(0.1, 0.9, (ROW_COUNT, 2))) / 9
    a, b, c = np.round(np.exp(rng.normal(size=(ROW_COUNT, 1)) / 3 + rng.normal(size=(ROW_COUNT, 3)) / 4).T * 10, 4)
    y = np.round(
        5 + 2 * unit_coords[:, 0] * a - b / 2 + 6 * np.sin(4 * unit_coords[:, 1]) + rng.normal(size=ROW_COUNT), 4
    )
    expected = np.round(rng.uniform(10, 40, ROW_COUNT), 4)
    count = rng.poisson(expected * np.exp(unit_coords[:, 0] - 0.5))
    columns = {"uid": np.arange(1, ROW_COUNT + 1), "y": y, "a": a, "b": b, "c": c, "count": count, "expected": expected}
    columns["present"] = (rng.logistic(size=ROW_COUNT) < (a - 10) * (unit_coords[:, 0] - 0.3) / 2).astype(int)
    geometries = shapely.points(np.round(unit_coords * 9000 + (495_000, 5_000_000), 2))
    if geometry == "polygon":
        square = shapely.box(495_000, 5_000_000, 504_000, 5_009_000)
        cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(geometries), extend_to=square))
        cells = cells[shapely.STRtree(cells).query(geometries, predicate="within")[1]]
        geometries = shapely.transform(shapely.intersection(cells, square), lambda coords: np.round(coords, 2))
    return columns, geometries
