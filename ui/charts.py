"""Chart elements that several reports share. A chart's size is bounded for any row count.

Runs without a report import this module and do not need matplotlib, so functions import it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import FloatArray, IntArray
from .styles import CATEGORICAL, DIVERGING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MARKER_COUNT = 4_000
MAX_PANEL_COUNT = 12
MAX_VECTOR_MARKER_COUNT = 500  # more markers are rasterised and drawn smaller
MAX_LABELLED_ROW_COUNT = 40
MAX_ANNOTATED_MATRIX_SIZE = 12
MIN_DARK_CORRELATION = 0.7  # beyond this magnitude, a heatmap cell needs white text
REFERENCE_LINE_STYLE: dict[str, Any] = {"color": "#7b8794", "linewidth": 0.8, "linestyle": "--"}


def subsample_indices(count: int, max_count: int = MAX_MARKER_COUNT) -> IntArray:
    """Return the indices of a reproducible sample of at most `max_count` out of `count` rows."""
    if count <= max_count:
        return np.arange(count)
    return np.random.default_rng(0).choice(count, max_count, replace=False)


def shorten_label(label: str, max_length: int = 24) -> str:
    """Return `label` as printable text, truncated to `max_length` characters."""
    text = "".join(character if character.isprintable() else " " for character in label)
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    # matplotlib omits a label with a leading underscore from legends.
    return " " + text if text.startswith("_") else text


def draw_scatter(axes: Axes, x: FloatArray, y: FloatArray, colour: str = CATEGORICAL[0]) -> None:
    """Plot a sample of `y` against `x` on `axes`, in `colour`."""
    rows = subsample_indices(len(x))
    is_dense = len(rows) > MAX_VECTOR_MARKER_COUNT
    axes.plot(x[rows], y[rows], "o", color=colour, ms=2 if is_dense else 4, mew=0, alpha=0.55, rasterized=is_dense)


def draw_observed_against_modelled(axes: Axes, observed: FloatArray, modelled: FloatArray, label: str) -> None:
    """Plot `observed` against `modelled` on `axes`, with the identity line. `label` names the x axis."""
    draw_scatter(axes, modelled, observed)
    median = float(np.nanmedian(observed))
    axes.axline((median, median), slope=1, **REFERENCE_LINE_STYLE)
    axes.set(xlabel=label, ylabel="Observed")


def draw_correlation_heatmap(axes: Axes, matrix: FloatArray, rows: Sequence[str], columns: Sequence[str]) -> None:
    """Draw `matrix`, with values from -1 to 1, on `axes`. `rows` and `columns` are the tick labels."""
    from matplotlib.colors import LinearSegmentedColormap

    colour_map = LinearSegmentedColormap.from_list("", DIVERGING)
    image = axes.imshow(matrix, cmap=colour_map, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    if len(rows) <= MAX_LABELLED_ROW_COUNT:
        axes.set_yticks(range(len(rows)), [shorten_label(name) for name in rows])
        axes.set_xticks(range(len(columns)), [shorten_label(name) for name in columns], rotation=35, ha="right")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if max(matrix.shape) > MAX_ANNOTATED_MATRIX_SIZE:
        axes.figure.colorbar(image, ax=axes)
        return
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if abs(value) > MIN_DARK_CORRELATION else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=8, in_layout=False)
