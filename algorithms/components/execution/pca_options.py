"""The options and the loadings table of PCA, which several tools share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....core.components.pca import PcaResult
from ....core.errors import InputError
from ....core.formatting import format_count, format_list
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.feature_table import FeatureTable
from ...outputs.writer import OutputWriter


def read_pca_options(arguments: Arguments) -> dict[str, Any]:
    """Return the keywords of `core.components.pca.pca` from `arguments`."""
    return {
        "matrix": arguments.get_choice("MATRIX"),
        "rule": arguments.get_choice("RULE"),
        "variance": arguments.get_number("VARIANCE"),
        "components": arguments.get_optional_integer("COMPONENTS"),
        "zeros": arguments.get_choice("ZEROS"),
        "seed": arguments.get_integer("SEED"),
    }


def check_zeros_at_targets(
    arguments: Arguments, reporter: Reporter, result: PcaResult, targets: FeatureTable | None
) -> None:
    """Apply the rule for zeros of `result` to `targets`, the layer PREDICT_AT, and warn where it applies.

    Raises:
        InputError: If the rule is "refuse", and log-ratios would take a non-positive value.
    """
    if targets is None or result.matrix != "logratio":
        return
    is_nonpositive = targets.get_matrix(result.names) <= 0
    is_affected_row = is_nonpositive.any(axis=1)
    if not is_affected_row.any():
        return
    fields = format_list(name for name, column in zip(result.names, is_nonpositive.T, strict=True) if column.any())
    description = (
        f"{arguments.format_label('PREDICT_AT')} has non-positive values in {fields}, in "
        f"{format_count(is_affected_row.sum(), 'feature')} "
        f"(feature id {format_list(targets.ids[is_affected_row], quote=False)})."
    )
    if result.zeros == "refuse":
        raise InputError(
            f"{description} Log-ratios need positive values: set the rule for zeros (ZEROS) to halfmin or drop."
        )
    if result.zeros == "drop":
        reporter.warn(f"{description} Their results are NULL.")
    else:
        reporter.warn(f"{description} They were replaced by half the input's minimum positive value.")


def write_loadings(writer: OutputWriter, result: PcaResult, indices: Mapping[str, int] | None = None) -> None:
    """Write LOADINGS to `writer`: each variable's loadings on, and correlations with, the components of `result`.

    `indices` gives the components by name. None takes the retained ones.
    """
    indices = indices or {name: index for index, name in enumerate(result.component_names)}
    columns: dict[str, Any] = {"field": list(result.names)}
    columns |= {name: result.rotation[:, index] for name, index in indices.items()}
    columns |= {f"r_{name}": result.field_correlations[:, index] for name, index in indices.items()}
    writer.write_table("LOADINGS", columns)


def get_pca_outputs(result: PcaResult) -> dict[str, Any]:
    """Return N_COMPONENTS and VARIANCE_KEPT of `result`."""
    return {
        "N_COMPONENTS": result.n_components,
        "VARIANCE_KEPT": 100 * result.variance_ratios[: result.n_components].sum(),
    }
