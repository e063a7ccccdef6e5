"""The parameters FAMILY and EXPOSURE."""

from __future__ import annotations

from ....core.errors import InputError
from ....core.formatting import format_count
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.predictors import RegressionData


def read_family(arguments: Arguments) -> str:
    """Return FAMILY, or raise `InputError` if TRANSFORM conflicts with it."""
    family = arguments.get_choice("FAMILY")
    if family != "gaussian" and arguments.get_choice("TRANSFORM") == "log":
        raise InputError(f"TRANSFORM=log is for FAMILY=gaussian; {family} has its own link. Set TRANSFORM to none.")
    return family


def exclude_zero_exposure(reporter: Reporter, data: RegressionData) -> RegressionData:
    """Drop the rows with zero exposure and a zero count, which contribute nothing to the likelihood."""
    if "exposure" not in data.auxiliary:
        return data
    is_empty = (data.auxiliary["exposure"] == 0) & (data.y == 0)
    if is_empty.any():
        exposure_field = data.auxiliary_variables["exposure"].name
        description = f'in which "{exposure_field}" and "{data.response}" are both zero'
        reporter.warn_excluded(f"{format_count(is_empty.sum(), 'feature')} {description}", data.features.ids[is_empty])
    return data.filter_rows(~is_empty)


def read_exposure_field(arguments: Arguments) -> str:
    """Return the name of the EXPOSURE field; empty if it is not set."""
    name = arguments.get_field("EXPOSURE")
    if name and arguments.get_choice("FAMILY") != "poisson":
        raise InputError(
            f'EXPOSURE is "{name}", but only a Poisson model has an exposure. '
            f"Set {arguments.format_label('FAMILY')} to poisson, or leave EXPOSURE empty."
        )
    if name and name == arguments.get_field("DEPENDENT"):
        raise InputError(
            f'"{name}" is both DEPENDENT and EXPOSURE. Set EXPOSURE to the population or the expected count.'
        )
    return name
