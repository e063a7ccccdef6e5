"""The validated and scaled design matrix of a local regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from ..errors import InputError
from ..formatting import format_count, format_list
from ..model.ols import INTERCEPT, build_unscaling_matrix
from ..validation import (
    check_full_rank,
    check_row_count,
    check_size_limit,
    check_variation,
    validate_matrix,
    validate_vector,
)
from .sampling import Sampling

MAX_FIELDS = 100
MAX_STORED_PRODUCTS = 1_000_000_000  # 8 GB
MIN_EXTRA_ROWS = 5  # beyond the number of fields
# The scale is at most this multiple of this quantile of the absolute deviations. Without the cap, one outlier would
# shrink all other values until the solver treated the column as constant.
SCALE_CAP_FACTOR = 10
SCALE_CAP_QUANTILE = 0.9


@dataclass(frozen=True, eq=False)
class ScaledDesign:
    """The data of a regression with p terms, and the centring and scaling that condition its normal equations.

    The centre is the median and the scale a capped mean absolute deviation, both of which resist outliers.
    """

    names: tuple[str, ...]  # of the fields
    X: FloatArray  # (n, p - 1) unscaled
    y: FloatArray  # (n,) unscaled
    centre: FloatArray  # (p - 1,)
    scale: FloatArray  # (p - 1,)
    sampling: Sampling

    @classmethod
    def from_arrays(cls, X: ArrayLike, y: ArrayLike, names: Sequence[str] | None, response: str) -> ScaledDesign:
        """Validate the data and choose their scaling.

        Args:
            X: Explanatory values (n, fields), without an intercept.
            y: The response (n,).
            names: The fields' names. None numbers them.
            response: The response's name, for messages.

        Raises:
            InputError: If the data are not finite, too few, too large, constant or collinear.
        """
        matrix, field_names = validate_matrix(X, names)
        n, field_count = matrix.shape
        response_values = validate_vector(y, n, response)
        remedy = "Choose fewer explanatory fields, or use PCA-GWR."
        check_size_limit(field_count, MAX_FIELDS, "explanatory field", remedy)
        check_size_limit(n * (field_count + 2) * (field_count + 3) / 2, MAX_STORED_PRODUCTS, "stored product", remedy)
        check_row_count(n, field_count + MIN_EXTRA_ROWS, f"A local regression on {format_count(field_count, 'field')}")
        check_variation(response_values, [response])
        check_full_rank(
            matrix, field_names, remedy="Remove one of them, or use PCA-GWR, which accepts collinear fields."
        )
        raise_if_cancelled()
        centre = np.median(matrix, axis=0)
        scale = np.array([_compute_robust_scale(deviations) for deviations in np.abs(matrix - centre).T])
        return cls(
            names=field_names, X=matrix, y=response_values, centre=centre, scale=scale, sampling=Sampling(np.ones(n))
        )

    def assign_sampling(self, coords: FloatArray, weights: ArrayLike | None, inference: str) -> ScaledDesign:
        """Return the design with the `Sampling` of `coords`, `weights` and `inference`, or raise `InputError`."""
        sampling = Sampling.from_arrays(coords, weights, inference)
        if 1 < sampling.location_count < len(self.names) + MIN_EXTRA_ROWS:
            raise InputError(
                f"The {len(coords):,} rows lie at only {sampling.location_count} locations, and a local regression on "
                f"{format_count(len(self.names), 'field')} needs {len(self.names) + MIN_EXTRA_ROWS}. Use OLS instead."
            )
        return replace(self, sampling=sampling)

    def select_columns(self, columns: IntArray) -> ScaledDesign:
        """Return the design with only `columns` of `X`."""
        names = tuple(self.names[j] for j in columns)
        return replace(self, names=names, X=self.X[:, columns], centre=self.centre[columns], scale=self.scale[columns])

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the p terms, the intercept first."""
        return (INTERCEPT, *(f"{name}_field" if name == INTERCEPT else name for name in self.names))

    @property
    def unscaling_matrix(self) -> FloatArray:
        """The matrix (p, p) that converts coefficients of the scaled design to the units of the fields."""
        return build_unscaling_matrix(self.centre, self.scale)

    def scale_rows(self, X: FloatArray) -> FloatArray:
        """Return the rows (m, p) of the scaled design, with the intercept first, for field values `X` (m, p - 1)."""
        return np.column_stack([np.ones(len(X)), (X - self.centre) / self.scale])

    def describe_singular_terms(self, singular_counts: FloatArray) -> str:
        """Return a clause that names the terms at which local fits failed, from `singular_counts` (p,)."""
        term_indices = np.argsort(-singular_counts, kind="stable")[: np.count_nonzero(singular_counts)]
        term_list = format_list((self.terms[j] for j in term_indices), max_items=3)
        verb = "is" if len(term_indices) == 1 else "are"
        feature_count = format_count(round(singular_counts.sum()), "feature")
        return f"{term_list} {verb} constant, or collinear with the other fields, around {feature_count}"


def _compute_robust_scale(absolute_deviations: FloatArray) -> float:
    """Return the capped mean of `absolute_deviations`."""
    quantile = np.quantile(absolute_deviations[absolute_deviations > 0], SCALE_CAP_QUANTILE)
    return float(min(absolute_deviations.mean(), SCALE_CAP_FACTOR * quantile))
