"""The map, the table and the style of any local test that sorts features into classes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import FloatArray
from ...charts import subsample_indices
from ...formatting import format_percent
from ...maps import MapGeometry, compute_map_height, configure_map_axes, draw_polygons
from ...report import Chart, Table
from ...styles import MUTED, Categories

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type ClassStyle = tuple[str, str, str]  # the code, the label and the colour, as `Categories` takes them

NOT_SIGNIFICANT_CLASS = ("ns", "Not significant", MUTED)
ISLAND_CLASS = ("island", "No neighbours", "#52606d")
MAX_PLOTTED_POINT_COUNT = 12_000
MAX_VECTOR_POINT_COUNT = 500  # more points are rasterised and drawn smaller


@dataclass(frozen=True, eq=False)
class ClusterMap:
    """The classes of n features, and the tests that gave them."""

    codes: NDArray[Any]  # (n,)
    significant_classes: tuple[ClassStyle, ...]
    p_values: FloatArray  # (n,) uncorrected
    permutations: int
    alpha: float
    fdr: bool  # whether `alpha` is a false discovery rate

    @cached_property
    def class_counts(self) -> dict[str, int]:
        classes = (*self.significant_classes, NOT_SIGNIFICANT_CLASS, ISLAND_CLASS)
        return {code: int(np.sum(self.codes == code)) for code, _, _ in classes}

    @property
    def classes(self) -> tuple[ClassStyle, ...]:
        """The legend's classes. Islands have one only if there are any."""
        classes = (*self.significant_classes, NOT_SIGNIFICANT_CLASS)
        return (*classes, ISLAND_CLASS) if self.class_counts["island"] else classes

    @property
    def significant_count(self) -> int:
        return sum(self.class_counts[code] for code, _, _ in self.significant_classes)

    @property
    def level_description(self) -> str:
        percent = f"{100 * self.alpha:g} %"
        return f"a false discovery rate of {percent}" if self.fdr else f"the {percent} level, uncorrected"

    def build_style(self, title: str) -> Categories:
        """Return the style of the output field `cluster`, called `title`."""
        return Categories("cluster", title, self.classes)

    def build_table(self) -> Table:
        """Return the number of features in each class."""
        n = len(self.codes)
        counts = self.class_counts
        rows = [
            (label, code, counts[code], format_percent(counts[code] / n))
            for code, label, _ in self.classes
            if counts[code]
        ]
        method = f"{self.permutations:,} permutations" if self.permutations else "the normal approximation"
        caption = f"Two-sided tests by {method}. "
        if self.fdr:
            caption += f"Without the correction, {np.sum(self.p_values <= self.alpha):,} features would be marked. "
        caption += f"About {self.alpha * n:,.0f} would be marked by chance alone."
        return Table("Local clusters", ("Class", "Code", "Features", "Share"), rows, caption)

    def build_chart(self, geometry: MapGeometry) -> Chart:
        """Return the map of the classes on `geometry`."""

        def draw_chart(figure: Figure) -> None:
            axes = figure.subplots()
            marker_size = float(np.clip(130 / len(self.codes) ** 0.5, 2, 10))
            if geometry.polygons is None:
                self.draw_points(axes, geometry.coords[:, 0], geometry.coords[:, 1], marker_size)
            else:
                colours = {code: colour for code, _, colour in self.classes}
                draw_polygons(axes, geometry, [colours[code] for code in self.codes])
                for code, label, colour in self.classes:
                    if self.class_counts[code]:
                        axes.plot([], [], "s", color=colour, ms=marker_size, label=label)
            configure_map_axes(axes, geometry)
            axes.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), markerscale=7 / marker_size)

        caption = "A marked feature is the core of a cluster, which takes in its neighbours too."
        return Chart("Cluster map", draw_chart, caption, compute_map_height(geometry, 6.5))

    def draw_points(self, axes: Axes, x: FloatArray, y: FloatArray, size: float) -> None:
        """Draw the features at `x` and `y` (n,) on `axes`, as markers of `size` in their classes' colours."""
        indices = subsample_indices(len(x), MAX_PLOTTED_POINT_COUNT)
        for class_index, (code, label, colour) in enumerate(self.classes):
            rows = indices[self.codes[indices] == code]
            if len(rows):
                style: dict[str, Any] = {"color": colour, "ms": size, "mew": 0, "zorder": 2 - class_index / 10}
                axes.plot(x[rows], y[rows], "o", label=label, rasterized=len(indices) > MAX_VECTOR_POINT_COUNT, **style)
