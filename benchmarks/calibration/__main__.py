"""Run the studies and print a Markdown table.

Each argument is a filter: `gwr` selects a tool's studies, and `gwr:trend` those whose scenario contains a word. A whole
number replaces the replicate counts.
"""

from __future__ import annotations

import sys

from . import Study, load_studies


def main(words: list[str]) -> None:
    replicate_count = next((int(word) for word in words if word.isdecimal()), None)
    filters = [word for word in words if not word.isdecimal()] or [":"]
    studies = [study for study in load_studies() if any(_matches_filter(study, text) for text in filters)]
    if not studies:
        sys.exit(f"No study matches {filters}. A filter is TOOL or TOOL:WORD, such as gwr:trend.")
    print("| Tool | Scenario | Measure | Mean | Monte Carlo error | Replicates |")
    print("|---" * 6 + "|")
    for study in studies:
        for name, estimate in study.run(replicate_count).items():
            numbers = f"{estimate.mean:.3f} | {estimate.standard_error:.3f} | {estimate.replicate_count}"
            print(f"| {study.tool_id} | {study.scenario} | {name} | {numbers} |", flush=True)


def _matches_filter(study: Study, filter_text: str) -> bool:
    tool_id, _, word = filter_text.partition(":")
    return tool_id in ("", study.tool_id) and word in study.scenario


main(sys.argv[1:])
