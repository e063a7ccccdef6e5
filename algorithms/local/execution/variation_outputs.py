"""The outputs TERMS and P_VARIATION, which `define_terms_output` and `VARIATION_OUTPUT_LABELS` declare."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ....core.arrays import FloatArray
from ....core.local.inference.variation import VariationTest
from ....core.local.results import LocalEstimates
from ...outputs.writer import OutputWriter

QUANTILE_FIELDS = {"minimum": 0.0, "quartile1": 0.25, "median": 0.5, "quartile3": 0.75, "maximum": 1.0}


def write_variation_outputs(
    writer: OutputWriter, estimates: LocalEstimates, variation: VariationTest | None
) -> dict[str, float]:
    """Write TERMS, if it is requested, and return the output P_VARIATION.

    Args:
        writer: Receives the table.
        estimates: The coefficients at the features.
        variation: The tests, by term name. None leaves `p_variation` NULL, and P_VARIATION unset.
    """
    significant_fractions = {
        "sig_pos": np.mean(estimates.significant & (estimates.coefficients > 0), axis=0),
        "sig_neg": np.mean(estimates.significant & (estimates.coefficients < 0), axis=0),
    }
    return write_term_summaries(writer, estimates.terms, estimates.coefficients, variation, significant_fractions)


def write_term_summaries(
    writer: OutputWriter,
    terms: Sequence[str],
    values: FloatArray,
    variation: VariationTest | None,
    extra_columns: Mapping[str, FloatArray],
) -> dict[str, float]:
    """As `write_variation_outputs`, for any local `values` (n, terms) of `terms`, with `extra_columns` (terms,)."""
    if writer.is_requested("TERMS"):
        quantiles = np.nanquantile(values, list(QUANTILE_FIELDS.values()), axis=0)
        columns = {
            "term": np.array(terms, dtype=object),
            **dict(zip(QUANTILE_FIELDS, quantiles, strict=True)),
            **extra_columns,
            "p_variation": np.array([variation.get_p_value(term) if variation else np.nan for term in terms]),
        }
        writer.write_table("TERMS", columns)
    return {"P_VARIATION": variation.joint_p_value} if variation else {}
