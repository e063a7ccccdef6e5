"""The limits in the help come from the constants that enforce them."""

import re

import pytest

from geovariate.core.errors import InputError
from geovariate.core.spatial.grid import Grid
from geovariate.processing_provider.provider import TOOLS
from geovariate.ui.help import fill_placeholders, read_help_template


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("core.areal.graph.MAX_LINK_COUNT", "30 million"),
        ("core.areal.local_permutation.MAX_DEFAULT_DRAW_COUNT", "5 million"),
        ("2**10 - 1", "1,023"),
        ("250_000_000 / 33", "7.5 million"),
        ("2e12", "2,000 billion"),
        ("1 / 4", "0.25"),
    ],
)
def test_placeholder_is_evaluated_and_rounded_down(expression, expected):
    assert fill_placeholders(f"Up to {{{{{expression}}}}}.") == f"Up to {expected}."


def test_unknown_constant_is_an_error():
    with pytest.raises(ValueError, match="MAX_NOTHING"):
        fill_placeholders("{{core.areal.graph.MAX_NOTHING}}")


def test_stated_cell_count_is_accepted_and_the_next_is_refused():
    stated_millions = float(fill_placeholders("{{core.spatial.grid.MAX_VALUE_COUNT / 33}}").split()[0])
    Grid.from_bounds((0, 0, stated_millions * 1000, 1000), 1, bands=33)
    with pytest.raises(InputError, match="raster cells"):
        Grid.from_bounds((0, 0, (stated_millions + 0.1) * 1000, 1000), 1, bands=33)


@pytest.mark.parametrize("tool_class", TOOLS, ids=lambda tool_class: tool_class.NAME)
def test_limits_are_placeholders_that_resolve(tool_class):
    limits = read_help_template(tool_class.NAME).partition("## Limits")[2]
    assert not re.findall(r"Up to \d\S*", limits), "Name the constant instead, as in {{core.module.MAX_COUNT}}."
    assert "{{" not in tool_class().shortHelpString()
