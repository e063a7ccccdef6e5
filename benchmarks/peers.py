"""Time the peer implementations as `core` is timed, each in its own environment.

A peer's script receives its data as variables and defines a function `job`, which returns the values to compare.
Start-up, imports and other code outside `job` are not timed.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..scripts.environment import CACHE_DIRECTORY, create_virtual_environment, ensure_conda_environment
from .timing import MAX_RUN_COUNT, TIME_BUDGET_SECONDS

PYTHON_PEER_REQUIREMENTS = [
    "mgwr==2.2.1",
    "pygeoda==0.1.3",
    "libpysal",
    "esda",
    "geopandas",
    "scikit-learn",
    "multispaeti",
    "gpboost",
]
TIMEOUT_SECONDS = 120
TIMEOUT_EXIT_STATUS = 124  # of timeout(1)

_PYTHON_TEMPLATE = """import time, warnings
import numpy as np
warnings.simplefilter("ignore")
{variables}
{script}
durations = []
while len(durations) < {max_run_count} and sum(durations) < {time_budget}:
    start_time = time.perf_counter()
    job_values = job()
    durations.append(time.perf_counter() - start_time)
np.append(min(durations), job_values).tofile("result.bin")"""

_R_TEMPLATE = """{variables}
suppressMessages({{ {script} }})
durations <- c()
while (length(durations) < {max_run_count} && sum(durations) < {time_budget}) {{
  start_time <- Sys.time()
  job_values <- job()
  durations <- c(durations, as.numeric(Sys.time() - start_time, units = "secs"))
}}
writeBin(as.numeric(c(min(durations), job_values)), "result.bin")"""


@dataclass(frozen=True)
class PeerResult:
    """The timing of one peer.

    Attributes:
        name: Package name for the table.
        seconds: Minimum wall time of `job`, or TIMEOUT_SECONDS.
        values: The values that `job` returned; empty after a timeout.
        note: Text for the table's last column.
        file_to_file: Compare with qgis_process less its start-up, instead of with `core`.
    """

    name: str
    seconds: float
    values: NDArray[np.float64]
    note: str = ""
    file_to_file: bool = False

    @property
    def timed_out(self) -> bool:
        return self.values.size == 0

    def add_note(self, describe_values: Callable[[NDArray[np.float64]], str]) -> PeerResult:
        """Return a copy whose note is `describe_values(values)`, or this result after a timeout."""
        return self if self.timed_out else replace(self, note=describe_values(self.values))

    def compare_with(self, actual: Any) -> PeerResult:
        """Return a copy whose note is the maximum difference from `actual`, relative to the largest peer value."""
        return self.add_note(lambda values: f"agree to {np.abs(values - actual).max() / np.abs(values).max():.0e}")


@dataclass(frozen=True, kw_only=True)
class _Interpreter:
    """The command that reads a program from stdin, and the syntax of its language."""

    command: list[str | Path]
    program_template: str
    array_template: str
    format_literal: Callable[[Any], str]


def run_python_peer(name: str, script: str, **variables: Any) -> PeerResult:
    """Time a Python peer, installing PYTHON_PEER_REQUIREMENTS on first use.

    Args:
        name: Package name for the table.
        script: Python source that defines `job`.
        **variables: Arrays, paths and literals to define before the script.
    """
    environment_directory = CACHE_DIRECTORY / "python-peers"
    completion_marker = environment_directory / ".complete"
    if not completion_marker.exists():
        create_virtual_environment(environment_directory, PYTHON_PEER_REQUIREMENTS)
        completion_marker.touch()
    interpreter = _Interpreter(
        command=[environment_directory / "bin" / "python", "-I", "-"],
        program_template=_PYTHON_TEMPLATE,
        array_template="np.fromfile('{name}').reshape({shape})",
        format_literal=repr,
    )
    return _run_peer(name, interpreter, script, variables)


def run_r_peer(name: str, script: str, **variables: Any) -> PeerResult:
    """Time an R peer, creating the environment of peers.yml on first use.

    Args:
        name: Package name for the table.
        script: R source that defines `job`.
        **variables: Vectors, matrices, paths and literals to define before the script.
    """
    interpreter = _Interpreter(
        command=[*_build_rscript_command(), "-"],
        program_template=_R_TEMPLATE,
        array_template="drop(matrix(readBin('{name}', 'double', {size}), {shape[0]}, byrow = TRUE))",
        format_literal=_format_r_literal,
    )
    return _run_peer(name, interpreter, script, variables)


def has_r_package(package: str) -> bool:
    """Return whether R can load `package`. Packages that conda-forge lacks are found through R_LIBS."""
    command = [*_build_rscript_command(), "-e", f"library({package})"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _build_rscript_command() -> list[str | Path]:
    prefix = ensure_conda_environment(Path(__file__).with_name("peers.yml"))
    data_variables = [f"PROJ_DATA={prefix}/share/proj", f"GDAL_DATA={prefix}/share/gdal"]
    return ["env", "-u", "GDAL_DRIVER_PATH", *data_variables, prefix / "bin" / "Rscript"]


def _format_r_literal(value: Any) -> str:
    return str(value).upper() if isinstance(value, bool) else json.dumps(value)


def _run_peer(name: str, interpreter: _Interpreter, script: str, variables: dict[str, Any]) -> PeerResult:
    with tempfile.TemporaryDirectory() as directory:
        assignments = []
        for variable, value in variables.items():
            if isinstance(value, np.ndarray):
                value.astype(float).tofile(Path(directory, variable))
                expression = interpreter.array_template.format(name=variable, shape=value.shape, size=value.size)
            else:
                expression = interpreter.format_literal(str(value) if isinstance(value, Path) else value)
            assignments.append(f"{variable} = {expression}")
        program = interpreter.program_template.format(
            variables="\n".join(assignments),
            script=script,
            max_run_count=MAX_RUN_COUNT,
            time_budget=TIME_BUDGET_SECONDS,
        )
        command = ["timeout", str(TIMEOUT_SECONDS), *interpreter.command]
        process = subprocess.run(command, input=program, cwd=directory, capture_output=True, text=True, check=False)
        if process.returncode == TIMEOUT_EXIT_STATUS:
            return PeerResult(name, TIMEOUT_SECONDS, np.empty(0))
        if process.returncode:
            raise RuntimeError(process.stderr)
        output = np.fromfile(Path(directory, "result.bin"))
    return PeerResult(name, seconds=float(output[0]), values=output[1:])
