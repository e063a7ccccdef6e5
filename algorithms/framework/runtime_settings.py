"""Python and GDAL settings that are overridden during a run, for speed."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_GC_THRESHOLD = 100_000
_SQLITE_OPTIONS = {"OGR_SQLITE_SYNCHRONOUS": "OFF", "OGR_SQLITE_CACHE": "128"}  # megabytes, for the spatial index


@contextmanager
def reduce_garbage_collection() -> Iterator[None]:
    """Raise the collector's threshold: a run allocates many acyclic objects, and scanning QGIS's heap is slow."""
    threshold, *older_thresholds = gc.get_threshold()
    if not 0 < threshold < _GC_THRESHOLD:  # disabled, or a concurrent run will restore it
        yield
        return
    gc.set_threshold(_GC_THRESHOLD, *older_thresholds)
    try:
        yield
    finally:
        gc.set_threshold(threshold, *older_thresholds)


@contextmanager
def disable_sqlite_sync() -> Iterator[None]:
    """Skip fsync after each SQLite transaction on this thread. Staged files are synchronised once, at commit."""
    from osgeo import gdal

    previous_options = {name: gdal.GetThreadLocalConfigOption(name, None) for name in _SQLITE_OPTIONS}
    try:
        for name, value in _SQLITE_OPTIONS.items():
            gdal.SetThreadLocalConfigOption(name, value)
        yield
    finally:
        for name, value in previous_options.items():
            gdal.SetThreadLocalConfigOption(name, value)
