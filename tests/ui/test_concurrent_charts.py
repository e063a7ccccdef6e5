"""Concurrent charts affect neither each other nor the session's matplotlib settings and warning filters."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from geovariate.core.warning_filters import ignore_warnings
from geovariate.ui.chart_rendering import render_svg

TIMEOUT_SECONDS = 30
SIZE = (4, 3)


def draw_lines(figure):
    axes = figure.subplots()
    axes.plot([0, 1], [1, 3], label="$a^$ 강수량")
    axes.legend()


def test_concurrent_charts_equal_a_serial_one():
    expected = render_svg(draw_lines, SIZE)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: render_svg(draw_lines, SIZE), range(12))) == {expected}


def test_session_settings_do_not_affect_a_chart():
    expected = render_svg(draw_lines, SIZE)
    with matplotlib.rc_context({"axes.facecolor": "black", "lines.linewidth": 9, "text.usetex": True}):
        assert render_svg(draw_lines, SIZE) == expected


def test_other_threads_keep_their_settings_and_changes_during_a_chart():
    def update_settings():
        matplotlib.rcParams["lines.linewidth"] = 7
        return matplotlib.rcParams["font.size"]

    font_sizes = []

    def record_font_sizes(figure):
        with ThreadPoolExecutor(1) as pool:
            font_sizes.extend([matplotlib.rcParams["font.size"], pool.submit(update_settings).result()])

    with matplotlib.rc_context({"font.size": 21}):
        render_svg(record_font_sizes, SIZE)
        assert font_sizes == [9, 21]
        assert matplotlib.rcParams["lines.linewidth"] == 7


def test_failed_chart_leaves_the_session_unchanged():
    expected_settings = matplotlib.rcParams.copy()
    expected_filters = list(warnings.filters)
    with pytest.raises(ZeroDivisionError):
        render_svg(lambda figure: 1 / 0, SIZE)
    assert type(matplotlib.rcParams) is matplotlib.RcParams
    assert dict.__eq__(matplotlib.rcParams, expected_settings)
    assert warnings.filters == expected_filters


def test_warning_filters_survive_contexts_that_exit_in_the_order_of_entry():
    expected_filters = list(warnings.filters)
    second_entered = threading.Event()
    first_exited = threading.Event()

    def run_second_context():
        with ignore_warnings("second"):
            second_entered.set()
            first_exited.wait(TIMEOUT_SECONDS)
            warnings.warn("second", RuntimeWarning, stacklevel=1)  # an error under pytest, unless it is ignored

    with ThreadPoolExecutor(1) as pool:
        with ignore_warnings("first"):
            future = pool.submit(run_second_context)
            second_entered.wait(TIMEOUT_SECONDS)
        first_exited.set()
        future.result()
    assert warnings.filters == expected_filters
