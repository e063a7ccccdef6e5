"""Control of OpenBLAS's thread count. QGIS does not ship threadpoolctl, so the libraries are located here."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import scipy.linalg  # loads SciPy's OpenBLAS

# Relative to the directory of the package, numpy or scipy.
LIBRARY_PATTERNS = (
    # On Linux and macOS, a symbol lookup in an extension module also searches its dependencies.
    "linalg/_umath_linalg*.so",
    "linalg/_fblas*.so",
    "../{package}.libs/*openblas*.dll",  # Windows wheels
    "_core/*openblas*.dll",  # OSGeo4W's own build of numpy
)
SYMBOL_PREFIXES = ("", "scipy_")
SYMBOL_SUFFIXES = ("", "64_")

_lock = threading.Lock()
_saved_thread_counts: list[list[int]] = []  # a stack, so that the last context to exit restores the first entry


@dataclass(frozen=True)
class _ThreadControl:
    get_thread_count: Callable[[], int]
    set_thread_count: Callable[[int], object]


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit OpenBLAS to one thread, to avoid oversubscription. Overlapping contexts may exit in any order."""
    controls = _load_thread_controls()
    with _lock:
        _saved_thread_counts.append([control.get_thread_count() for control in controls])
        for control in controls:
            control.set_thread_count(1)
    try:
        yield
    finally:
        with _lock:
            for control, thread_count in zip(controls, _saved_thread_counts.pop(), strict=True):
                control.set_thread_count(thread_count)


def find_blas_libraries(package_directory: Path) -> list[Path]:
    """Return the shared libraries that may export the OpenBLAS of the package in `package_directory`."""
    patterns = [pattern.format(package=package_directory.name) for pattern in LIBRARY_PATTERNS]
    return [path.resolve() for pattern in patterns for path in package_directory.glob(pattern)]


@cache
def _load_thread_controls() -> list[_ThreadControl]:
    paths = [path for package in (np, scipy) for path in find_blas_libraries(Path(package.__path__[0]))]
    controls = []
    for path in paths:
        library = ctypes.CDLL(str(path))
        for prefix, suffix in product(SYMBOL_PREFIXES, SYMBOL_SUFFIXES):
            getter_name = f"{prefix}openblas_get_num_threads{suffix}"
            setter_name = f"{prefix}openblas_set_num_threads{suffix}"
            if hasattr(library, setter_name):
                controls.append(_ThreadControl(library[getter_name], library[setter_name]))
    return controls
