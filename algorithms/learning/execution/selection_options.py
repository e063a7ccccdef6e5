"""Reads the variable selection parameters that both tools share."""

from __future__ import annotations

from collections.abc import Sequence

from ....core.errors import InputError
from ....core.learning.choice import Rules
from ...framework.arguments import Arguments


def read_forced_fields(arguments: Arguments) -> list[str]:
    """Return FORCED of `arguments`, which are candidates whether or not EXPLANATORY lists them."""
    response = arguments.get_field("DEPENDENT")
    for name in ("EXPLANATORY", "FORCED"):
        if response in arguments.get_fields(name):
            raise InputError(
                f'The response "{response}" cannot explain itself. Remove it from {arguments.format_label(name)}.'
            )
    return arguments.get_fields("FORCED")


def read_rules(arguments: Arguments, forced_terms: Sequence[str]) -> Rules:
    """Read the parameters of `define_selection_parameters` from `arguments`, with FORCED as `forced_terms`."""
    return Rules(
        count=arguments.get_optional_integer("COUNT"),
        forced=tuple(forced_terms),
        strategy=arguments.get_choice("STRATEGY"),
        copy_limit=arguments.get_number("COPY_LIMIT"),
        estimator=arguments.get_choice("ESTIMATOR"),
        neighbours=arguments.get_integer("NEIGHBOURS"),
        width=arguments.get_choice("PARZEN_WIDTH"),
    )
