"""Render a chart as SVG with matplotlib, isolated from other threads and from the session's settings."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from cycler import cycler
from matplotlib import RcParams, rcParams, rcParamsDefault
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ..core.warning_filters import ignore_warnings
from .styles import CATEGORICAL

SVG_DPI = 72
RASTERISED_ARTIST_DPI = 130
CHART_SETTINGS: Any = RcParams(
    {
        "axes.edgecolor": "#9aa3ad",
        "axes.prop_cycle": cycler(color=CATEGORICAL),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "font.size": 9,
        "legend.frameon": False,
        "svg.fonttype": "none",  # the browser draws the text, so every writing system is legible
        "svg.hashsalt": "geovariate",
        "text.color": "#1f2933",
        "text.parse_math": False,  # a dollar sign in a field name must not start a formula
        "xtick.color": "#52606d",
        "ytick.color": "#52606d",
    }
)

_render_lock = threading.Lock()  # matplotlib is not thread-safe


class _ThreadSpecificRcParams(RcParams):
    """Gives the rendering thread `CHART_SETTINGS` over matplotlib's defaults, and other threads the stored values."""

    rendering_thread_id: int | None = None

    def __getitem__(self, key: Any) -> Any:
        if threading.get_ident() != self.rendering_thread_id or key == "backend":
            return RcParams.__getitem__(self, key)
        return dict.get(CHART_SETTINGS, key, dict.get(rcParamsDefault, key))


def render_svg(draw_chart: Callable[[Figure], object], size: tuple[float, float]) -> bytes:
    """Return the SVG of what `draw_chart` draws on a figure whose width and height in inches are `size`."""
    buffer = BytesIO()
    with _apply_chart_settings(), ignore_warnings("Glyph .* missing"):
        figure = Figure(figsize=size, dpi=SVG_DPI, layout="tight")
        FigureCanvasSVG(figure)
        draw_chart(figure)
        # With any layout engine, even "none", savefig would draw everything twice.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        omitted_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(buffer, format="svg", dpi=RASTERISED_ARTIST_DPI, metadata=omitted_metadata)
    return buffer.getvalue()


@contextmanager
def _apply_chart_settings() -> Iterator[None]:
    """Override what this thread reads from `rcParams`. `rc_context` would write to it, for every plugin in QGIS."""
    with _render_lock:
        original_class = type(rcParams)
        _ThreadSpecificRcParams.rendering_thread_id = threading.get_ident()
        rcParams.__class__ = _ThreadSpecificRcParams
        try:
            yield
        finally:
            rcParams.__class__ = original_class
