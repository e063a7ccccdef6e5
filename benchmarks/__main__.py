"""Run the benchmarks and print a Markdown table.

Each argument is a filter: `gwr` selects a tool's cases, and `gwr:small` or `:small` those whose name contains a word.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .cases import Case, load_cases
from .peers import PeerResult
from .timing import Measurement, measure_core, measure_qgis_process, measure_startup_seconds
from .workspace import Workspace

COLUMNS = ("Tool", "Case", "`core`", "`qgis_process`", "Peer", "Ratio", "Remarks")
MILLISECOND_FORMAT_LIMIT_SECONDS = 0.1
MIN_VALUE_ROUNDED_TO_TWO_DIGITS = 9.95


def main(filters: list[str]) -> None:
    cases = [case for case in load_cases() if not filters or any(_matches_filter(case, text) for text in filters)]
    if not cases:
        sys.exit(f"No case matches {filters}. A filter is TOOL, TOOL:WORD or :WORD, such as gwr:small.")
    print(f"| {' | '.join(COLUMNS)} |")
    print("|---" * len(COLUMNS) + "|")
    for case in cases:
        with tempfile.TemporaryDirectory() as directory:
            for row in _run_case(case, Workspace(Path(directory))):
                print(f"| {' | '.join(row)} |", flush=True)


def _matches_filter(case: Case, filter_text: str) -> bool:
    tool_id, _, word = filter_text.partition(":")
    return tool_id in ("", case.tool_id) and word in case.name


def _run_case(case: Case, workspace: Workspace) -> Iterator[list[str]]:
    """Yield a table row per peer, or one row if the case has no peer."""
    job = case.build_job(workspace)
    core = measure_core(job.run_core) if job.run_core else None
    process = None
    notes = []
    if job.parameters is not None:
        outputs = {name: workspace.get_output_path(name) for name in [*job.outputs.split(), "REPORT"]}
        process = measure_qgis_process(case.tool_id, {**job.parameters, **outputs})
        if case.name.startswith("sample"):
            startup_seconds = measure_startup_seconds()
            notes.append(f"{process.seconds / startup_seconds:.1f} times the start-up, {startup_seconds:.2f} s")
        if case.name.startswith(("large", "huge")):
            notes.append(f"report {outputs['REPORT'].stat().st_size / 1e6:.1f} MB")
    result = next(measurement.result for measurement in (core, process) if measurement)
    notes.insert(0, job.describe_result(result))

    case_cells = [case.tool_id, case.name, _format_measurement(core), _format_measurement(process)]
    peer_rows = [_format_peer(peer, core, process) for peer in job.run_peers(result)]
    for peer_cell, ratio_cell, peer_note in peer_rows or [("", "", "")]:
        yield [*case_cells, peer_cell, ratio_cell, "; ".join(filter(None, [*notes, peer_note]))]
        case_cells = [""] * len(case_cells)
        notes = []


def _format_peer(peer: PeerResult, core: Measurement | None, process: Measurement | None) -> tuple[str, str, str]:
    """Return the peer's time, its ratio to GeoVariate's time, and its note."""
    if process and peer.file_to_file:
        baseline_seconds = process.seconds - measure_startup_seconds()
    elif core:
        baseline_seconds = core.seconds
    else:
        raise ValueError(f"Peer {peer.name!r} has file_to_file={peer.file_to_file}, but the job has no such timing.")
    prefix = "over " if peer.timed_out else ""
    time_cell = f"{peer.name} {prefix}{_format_duration(peer.seconds)}"
    return time_cell, prefix + _format_number(peer.seconds / baseline_seconds), peer.note


def _format_measurement(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    return f"{_format_duration(measurement.seconds)}, {max(measurement.peak_megabytes, 1):,.0f} MB"


def _format_duration(seconds: float) -> str:
    if seconds < MILLISECOND_FORMAT_LIMIT_SECONDS:
        return f"{_format_number(1000 * seconds)} ms"
    return f"{_format_number(seconds)} s"


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= MIN_VALUE_ROUNDED_TO_TWO_DIGITS else f"{value:#.2g}"


main(sys.argv[1:])
