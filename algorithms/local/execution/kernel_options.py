"""The kernel options, and the warning about their support, which all geographically weighted tools share."""

from __future__ import annotations

from typing import Any

from ....core.formatting import format_count
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter


def read_kernel_options(arguments: Arguments) -> dict[str, Any]:
    """Return the keywords `kernel` and `adaptive` from `arguments`."""
    return {"kernel": arguments.get_choice("KERNEL"), "adaptive": arguments.get_choice("BANDWIDTH_TYPE") == "adaptive"}


def warn_undefined_cells(reporter: Reporter, cell_count: int) -> None:
    """Warn `reporter` of `cell_count` raster cells without a local fit, unless that is zero."""
    if cell_count:
        reporter.warn(
            f"Too few features lie within the bandwidth of {format_count(cell_count, 'raster cell')}, left empty."
        )
