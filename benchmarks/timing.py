"""Wall time and peak memory of `core` calls and qgis_process runs. Linux only."""

from __future__ import annotations

import ctypes
import json
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A time is the minimum over MAX_RUN_COUNT runs, or over the runs that start within TIME_BUDGET_SECONDS.
MAX_RUN_COUNT = 5
TIME_BUDGET_SECONDS = 4

KILOBYTES_PER_MEGABYTE = 1024
RESET_PEAK_RSS_COMMAND = "5"  # see clear_refs in proc(5)

# A child's peak RSS starts from its parent's, so a small intermediate process spawns qgis_process.
_PEAK_RSS_SCRIPT = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print()
print(usage.ru_maxrss)
sys.exit(status > 0)"""


@dataclass(frozen=True)
class Measurement:
    """The minimum wall time of repeated runs, with the peak memory and the result of the last run."""

    seconds: float
    peak_megabytes: float
    result: Any


def measure_core(function: Callable[[], Any]) -> Measurement:
    """Time `function` in this process. The memory is the peak RSS above that before the call."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text(RESET_PEAK_RSS_COMMAND)
    baseline_megabytes = _read_peak_megabytes()
    seconds, result = _measure_minimum_time(function)
    return Measurement(seconds, _read_peak_megabytes() - baseline_megabytes, result)


def measure_qgis_process(tool_id: str, parameters: Mapping[str, Any]) -> Measurement:
    """Time a whole qgis_process run, start-up included.

    Args:
        tool_id: Processing id of the tool, without the provider prefix.
        parameters: The tool's inputs and output paths.

    Returns:
        The measurement, whose `result` is the tool's results by name.
    """
    request = json.dumps({"inputs": parameters}, default=str)
    arguments = ["run", f"geovariate:{tool_id}", "-"]
    seconds, (stdout, peak_kilobytes) = _measure_minimum_time(lambda: _run_qgis_process(arguments, request))
    return Measurement(seconds, peak_kilobytes / KILOBYTES_PER_MEGABYTE, json.loads(stdout)["results"])


def measure_startup_seconds() -> float:
    """Return the wall time of a qgis_process call that runs no algorithm."""
    seconds, _ = _measure_minimum_time(lambda: _run_qgis_process(["help", "native:centroids"], ""))
    return seconds


def _measure_minimum_time(function: Callable[[], Any]) -> tuple[float, Any]:
    durations: list[float] = []
    while len(durations) < MAX_RUN_COUNT and sum(durations) < TIME_BUDGET_SECONDS:
        result = None  # the previous result must not count towards the peak memory
        start_time = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return min(durations), result


def _read_peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / KILOBYTES_PER_MEGABYTE


def _run_qgis_process(arguments: list[str], stdin: str) -> tuple[str, int]:
    """Return the standard output and the peak RSS in kilobytes."""
    command = ["python", "-S", "-c", _PEAK_RSS_SCRIPT, "qgis_process", *arguments]
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if process.returncode:
        raise RuntimeError(process.stderr)
    stdout, _, peak_kilobytes = process.stdout.strip().rpartition("\n")
    return stdout, int(peak_kilobytes)
