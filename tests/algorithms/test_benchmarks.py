"""Every tool has benchmarks, and they match its parameters."""

import pytest

from geovariate.benchmarks.cases import load_cases
from geovariate.benchmarks.workspace import Workspace
from geovariate.processing_provider.provider import TOOLS


@pytest.fixture(params=TOOLS, ids=lambda tool_class: tool_class().name())
def algorithm(request):
    return request.param().create()


def get_cases(algorithm):
    return [case for case in load_cases() if case.tool_id == algorithm.name()]


def test_tool_has_sample_small_and_large_cases(algorithm):
    assert {"sample", "small:", "large:"} <= {case.name.split()[0] for case in get_cases(algorithm)}


def test_small_case_times_core_and_uses_defined_parameters(algorithm, tmp_path):
    small_cases = [case for case in get_cases(algorithm) if case.name.startswith("small")]
    job = small_cases[-1].build_job(Workspace(tmp_path))
    parameter_names = {definition.name() for definition in algorithm.parameterDefinitions()}
    assert job.run_core is not None
    assert {*job.parameters, *job.outputs.split(), "REPORT"} <= parameter_names
