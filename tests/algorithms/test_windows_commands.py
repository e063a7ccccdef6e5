"""The printed commands work under a simulation of cmd's and the C runtime's parsing rules."""

import re
import shlex

import numpy as np
import pytest

from geovariate.algorithms.outputs.provenance import format_windows_command
from geovariate.tests.helpers.reference_data import ROOT

LTR_PREFIX = "C:/Program Files/QGIS 3.44.7/apps/qgis-ltr"


def simulate_cmd(line):
    """Remove carets outside quotes, and fail on an operator there."""
    output = ""
    is_quoted = False
    characters = iter(line)
    for character in characters:
        if character == '"':
            is_quoted = not is_quoted
        assert is_quoted or character not in "&|<>()", line
        output += next(characters) if character == "^" and not is_quoted else character
    return output


def split_arguments(line):
    """Split as CommandLineToArgvW does. Fail on two quotes inside quotes, where Windows' parsers disagree."""
    arguments = [""]
    is_quoted = False
    for match in re.finditer(r'(\\*)"|.', line):
        if match[1] is not None:
            arguments[-1] += "\\" * (len(match[1]) // 2)
            if len(match[1]) % 2:
                arguments[-1] += '"'
            else:
                assert not (is_quoted and line.startswith('"', match.end())), line
                is_quoted = not is_quoted
        elif match[0] == " " and not is_quoted:
            arguments.append("")
        else:
            arguments[-1] += match[0]
    return arguments


def simulate_batch_call(line):
    """Return the arguments that a program receives from a batch file that passes on `%*`."""
    # cmd expands %name% even inside quotes; a caret before the closing sign makes the name undefined.
    assert not re.search(r"(?<!\^)%", line), line
    return split_arguments(simulate_cmd(simulate_cmd(line)))


@pytest.mark.parametrize(
    "value",
    [
        r"C:\My data\R&D (2026)\towns.gpkg|layername=towns",
        r"C:\data\%PATH%\out.gpkg",
        "C:\\My data\\",
        'NETCDF:"C:\\R&D data\\sst.nc":sst',
        """towns.gpkg|subset="year" > 2019 AND "name" <> 'a b'""",
        'rain 5" ^ 50%',
        "강수량 (mm);b",
    ],
)
def test_argument_reaches_the_program_unchanged(value):
    arguments = ["run", "geovariate:pca", f"--INPUT={value}", "--FIELDS=a & b"]
    assert simulate_batch_call(format_windows_command(arguments, LTR_PREFIX))[1:] == arguments


def test_random_arguments_reach_the_program_unchanged():
    rng = np.random.default_rng(0)
    for _ in range(2_000):
        arguments = ["--A=" + "".join(rng.choice(list('a "\\%&^|('), 8)) for _ in range(3)]
        assert simulate_batch_call(format_windows_command(arguments, LTR_PREFIX))[1:] == arguments


@pytest.mark.parametrize(
    ("prefix_path", "expected"),
    [
        (LTR_PREFIX, "qgis_process-qgis-ltr"),
        ("C:\\OSGeo4W/apps/qgis/.", "qgis_process-qgis"),
        ("C:/miniforge/envs/qgis/Library", "qgis_process"),
    ],
)
def test_program_is_the_installations_batch_file(prefix_path, expected):
    assert format_windows_command(["run"], prefix_path) == f"{expected} run"


def test_scripting_examples_parse_alike_in_cmd_and_sh():
    page = (ROOT / "docs" / "scripting.md").read_text("utf-8")
    commands = [line for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL) for line in block.splitlines()]
    assert commands
    for command in commands:
        without_redirection = command.partition(" < ")[0]
        assert simulate_batch_call(without_redirection) == shlex.split(without_redirection)
