"""The third-party libraries, and the installation instructions for a missing one."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass
from importlib import import_module

from ...core.errors import InputError


@dataclass(frozen=True)
class Library:
    """A required library."""

    package: str  # its name for pip and conda
    debian_package: str
    min_version: tuple[int, int]


LIBRARIES = {
    "numpy": Library("numpy", "python3-numpy", (1, 26)),
    "scipy": Library("scipy", "python3-scipy", (1, 11)),
    "shapely": Library("shapely", "python3-shapely", (2, 0)),
    "matplotlib": Library("matplotlib", "python3-matplotlib", (3, 6)),
    "sklearn": Library("scikit-learn", "python3-sklearn", (1, 4)),
}


def describe_library_problem(module: str) -> str | None:
    """Return why the library `module` is unusable, with the remedy; None if it is usable."""
    library = LIBRARIES[module]
    instructions = _describe_installation(library)
    try:
        version = import_module(module).__version__
    except ImportError:
        return f"This needs the Python library {library.package}, which QGIS does not have. {instructions}"
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < library.min_version:
        min_version = "{}.{}".format(*library.min_version)
        return f"This needs {library.package} {min_version} or later, and QGIS has {version}. {instructions}"
    return None


def describe_blas_problem() -> str | None:
    """Return a warning with the remedy if numpy was built without BLAS, and otherwise None."""
    configuration = import_module("numpy").show_config(mode="dicts")
    if configuration.get("Build Dependencies", {}).get("blas", {}).get("found"):
        return None
    return (
        "This numpy was built without BLAS, the library for fast matrix products. Results are correct, but "
        "kriging, spatial PCA and the local regressions take 3 to 30 times as long. Install the latest release of "
        "QGIS, or update python3-numpy in the OSGeo4W setup."
    )


def check_libraries(*modules: str) -> None:
    """Raise `InputError` if any of the libraries `modules` is missing or too old."""
    for module in modules:
        if problem := describe_library_problem(module):
            raise InputError(problem)


def _describe_installation(library: Library) -> str:
    pip = f"pip install --user --upgrade {library.package}"
    if os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        instruction = f"In QGIS's conda environment, run: conda install -c conda-forge {library.package}"
    elif sys.platform == "win32":
        instruction = f"Open the OSGeo4W Shell from the Start menu, and run: python -m {pip}"
    elif sys.platform == "darwin":
        instruction = f"In Terminal, with the python inside the QGIS application (Contents/MacOS), run: python -m {pip}"
    elif os.environ.get("FLATPAK_ID"):
        instruction = f"In a terminal, run: flatpak run --command=python3 org.qgis.qgis -m {pip}"
    else:
        instruction = (
            f"Install it with your package manager (Debian and Ubuntu: sudo apt install {library.debian_package})"
        )
    return f"{instruction} and then restart QGIS."
