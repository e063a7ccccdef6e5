"""The registry of benchmark cases, which the modules in `suites` fill on import."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from . import suites
from .peers import PeerResult
from .workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Job:
    """The operations that one case times.

    Attributes:
        run_core: Calls `core`, or None to time only qgis_process.
        parameters: Input parameters for qgis_process, or None to time only `core`.
        outputs: Space-separated names of the outputs to write besides REPORT.
        run_peers: Times the peers, given the result of `run_core` or, without one, the tool's results.
        describe_result: Returns a note for the table, given the same result.
    """

    run_core: Callable[[], Any] | None = None
    parameters: Mapping[str, Any] | None = None
    outputs: str = "OUTPUT"
    run_peers: Callable[[Any], Iterable[PeerResult]] = lambda result: ()
    describe_result: Callable[[Any], str] = lambda result: ""


@dataclass(frozen=True)
class Case:
    """A registered benchmark. Every tool has cases whose names start with "sample", "small" and "large"."""

    tool_id: str
    name: str
    build_job: Callable[[Workspace], Job]


type JobBuilder = Callable[..., Job]

_CASES: list[Case] = []


def register_case(tool_id: str, name: str, *arguments: Any, **options: Any) -> Callable[[JobBuilder], JobBuilder]:
    """Return a decorator that registers a function as the job builder of a case.

    Args:
        tool_id: Processing id of the tool, without the provider prefix.
        name: Case name for the table and for filters.
        *arguments: Positional arguments for the builder, after its `Workspace`.
        **options: Keyword arguments for the builder.
    """
    # Stacked decorators are applied bottom-up, so the index is taken here to keep the source order.
    insertion_index = len(_CASES)

    def register_builder(builder: JobBuilder) -> JobBuilder:
        case = Case(tool_id, name, lambda workspace: builder(workspace, *arguments, **options))
        _CASES.insert(insertion_index, case)
        return builder

    return register_builder


def register_sample_case(tool_id: str, outputs: str, **parameters: Any) -> None:
    """Register a qgis_process run on the bundled sample data.

    Args:
        tool_id: Processing id of the tool, without the provider prefix.
        outputs: Space-separated names of the outputs to write besides REPORT.
        **parameters: The tool's input parameters.
    """
    _CASES.append(Case(tool_id, "sample data", lambda _: Job(parameters=parameters, outputs=outputs)))


def load_cases() -> list[Case]:
    """Import every suite and return all cases, grouped by tool in order of registration."""
    for module in iter_modules(suites.__path__):
        import_module(f"{suites.__name__}.{module.name}")
    tool_ids = [case.tool_id for case in _CASES]
    return sorted(_CASES, key=lambda case: tool_ids.index(case.tool_id))
