"""A regression of any family as a standardised linear model, in a canonical pseudo-random row order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import FloatArray, IntArray
from ...space import PLANE, Space
from ...spatial.coincident_points import group_coincident_points
from ...spatial.row_order import compute_distance_key
from ...threads import parallel_map
from ...validation import DEFAULT_SEED
from ..families import FAMILIES, Family
from ..irls import IrlsSolver

JITTER_FRACTION = 1e-7  # above the rounding error of a rotation, so that tied distances always break alike
MAX_FIT_ROWS = 100_000  # of the global fit, which only has to centre the residuals
IRLS_TOLERANCE = 1e-6
LEVEL_NEIGHBOUR_COUNT = 24
LEVEL_PRIOR_PRECISION = 4.0  # a local level on the scale of the link has a prior standard deviation of 0.5
LEVEL_ITERATION_COUNT = 4
CHUNK_ROW_COUNT = 20_000
OUTLIER_NEIGHBOUR_COUNT = 8
OUTLIER_THRESHOLD = 3.5  # robust standard deviations from the neighbours' median
MAD_TO_STD = 1.4826
MIN_INFORMATION = 1e-6  # keeps the working residuals of separated rows finite
MIN_RELATIVE_SCALE = 1e-9  # of the response's magnitude; smaller residuals are rounding error


@dataclass(frozen=True, eq=False)
class WorkingData:
    """The n distinct observations of a regression. Any leading rows are a random sample."""

    input_rows: IntArray  # (n,) each row's index in the input
    row_indices: IntArray  # (input rows,) each input row's index here; exact copies have the same
    points: FloatArray  # (n, d) centred Cartesian coordinates, in units of `extent`
    centre: FloatArray  # (d,) of the embedded input
    extent: float  # the side of a uniformly filled square with the same variance of the coordinates
    site_rows: IntArray  # the first row at each distinct location
    X: FloatArray  # (n, p) ones, then the standardised fields whose slopes may vary
    field_centres: FloatArray  # (p - 1 + g,) of the fields of `X`, then of `global_X`
    field_scales: FloatArray  # (p - 1 + g,)
    global_X: FloatArray  # (n, g) the standardised fields whose slopes are constant
    residuals: FloatArray  # (n,) of the global model on the scale of the link, in units of `scale`
    scale: float
    sampling_variances: FloatArray  # (n,) reciprocal weights, or the family's variance in units of `scale` squared
    outlier_variances: FloatArray  # (n,) further variance, which is zero except at outliers
    is_gaussian: bool

    @classmethod
    def from_arrays(
        cls,
        coords: FloatArray,
        X: FloatArray,
        y: FloatArray,
        *,
        family: str = "gaussian",
        offset: FloatArray | None = None,
        weights: FloatArray | None = None,
        global_X: FloatArray | None = None,
        space: Space = PLANE,
    ) -> WorkingData:
        """Prepare validated data. The result does not depend on row order, shift, rotation or units.

        Args:
            coords: The locations (n, 2), which may repeat.
            X: The fields (n, p - 1) whose slopes may vary, without an intercept.
            y: The response (n,).
            family: "gaussian", "poisson" or "logistic".
            offset: The offset (n,) of the linear predictor, such as the logarithm of the exposure.
            weights: Positive precision weights (n,).
            global_X: Further fields (n, g), whose slopes are constant.
            space: The metric of `coords`.
        """
        points = space.embed(coords)
        centre = points.mean(axis=0)
        points = points - centre
        fields = X if global_X is None else np.column_stack([X, global_X])
        is_gaussian = family == "gaussian"
        input_rows, row_indices = _order_rows(
            points, fields if offset is None else np.column_stack([fields, offset]), y, is_discrete=not is_gaussian
        )
        n = len(input_rows)
        points = points[input_rows]
        extent = float(np.sqrt(6 * points.var(axis=0).sum())) or 1.0
        site_rows = group_coincident_points(points)[0]
        points /= extent
        points += JITTER_FRACTION * (np.roll(points, 1, axis=0) - points) * np.linspace(0.5, 1.0, n)[:, None]

        fields = fields[input_rows]
        centres = fields.mean(axis=0)
        scales = np.where(np.ptp(fields, axis=0) > 0, fields.std(axis=0), 1.0)
        design = np.column_stack([np.ones(n), (fields - centres) / scales])
        response = y[input_rows].astype(float)
        row_weights = np.ones(n) if weights is None else weights[input_rows]
        if is_gaussian:
            sampling_variances = 1 / row_weights
            sampling_variances /= sampling_variances.mean()
        else:
            row_offsets = np.zeros(n) if offset is None else offset[input_rows]
            response, information = _linearise_response(FAMILIES[family], points, design, response, row_offsets)
            sampling_variances = 1 / (information * row_weights / row_weights.mean())
        residuals, scale = _compute_residuals(design, response, sampling_variances)
        residuals /= scale
        p = X.shape[1] + 1
        return cls(
            input_rows=input_rows,
            row_indices=row_indices,
            points=points,
            centre=centre,
            extent=extent,
            site_rows=site_rows,
            X=design[:, :p],
            field_centres=centres,
            field_scales=scales,
            global_X=design[:, p:],
            residuals=residuals,
            scale=scale,
            sampling_variances=sampling_variances if is_gaussian else sampling_variances / scale**2,
            outlier_variances=(
                _estimate_outlier_variances(points, residuals, sampling_variances) if is_gaussian else np.zeros(n)
            ),
            is_gaussian=is_gaussian,
        )

    def take_sample(self, row_count: int) -> WorkingData:
        """Return the leading `row_count` rows, which keep their `input_rows` but no `row_indices`."""
        rows = slice(row_count)
        names = ("input_rows", "points", "X", "global_X", "residuals", "sampling_variances", "outlier_variances")
        return replace(
            self,
            row_indices=self.row_indices[:0],
            site_rows=self.site_rows[self.site_rows < row_count],
            **{name: getattr(self, name)[rows] for name in names},
        )

    def __len__(self) -> int:
        return len(self.residuals)


def _order_rows(
    points: FloatArray, fields: FloatArray, y: FloatArray, *, is_discrete: bool
) -> tuple[IntArray, IntArray]:
    """Return the distinct rows in a canonical pseudo-random order, and each input row's index among them."""
    order = np.argsort(y)
    is_first = np.ones(len(y), dtype=bool)
    if (np.diff(y[order]) == 0).any():
        # The distance to a second, data-defined point separates the rows that are symmetric about the centre.
        response_centre = (y - y.mean()) @ points / (np.abs(y - y.mean()).sum() or 1.0)
        distance_keys = [compute_distance_key(np.linalg.norm(points - c, axis=1)) for c in (response_centre, 0.0)]
        order = np.lexsort([*points.T, *distance_keys, *fields.T, y])
        sorted_rows = np.column_stack([points, fields, y])[order]
        is_first[1:] = (sorted_rows[1:] != sorted_rows[:-1]).any(axis=1)
        # Discrete responses are often equal by chance. Rows are copies only if equal predictors never disagree.
        if is_discrete and not is_first.all() and len(group_coincident_points(sorted_rows[:, :-1])[0]) < is_first.sum():
            is_first[:] = True
    distinct_rows = order[is_first]
    permutation = np.random.default_rng(DEFAULT_SEED).permutation(len(distinct_rows))
    row_indices = np.empty(len(y), dtype=np.intp)
    row_indices[order] = np.argsort(permutation)[is_first.cumsum() - 1]
    return distinct_rows[permutation], row_indices


def _compute_residuals(
    design: FloatArray, response: FloatArray, sampling_variances: FloatArray
) -> tuple[FloatArray, float]:
    """Return the residuals of a weighted least squares fit, and their weighted root mean square."""
    sample = slice(MAX_FIT_ROWS)
    root_weights = sampling_variances**-0.5
    weighted_design = root_weights[sample, None] * design[sample]
    centred = response - response.mean()
    residuals = centred - design @ np.linalg.lstsq(weighted_design, (root_weights * centred)[sample], rcond=None)[0]
    scale = float(np.sqrt(np.average(residuals**2, weights=root_weights**2)))
    min_scale = MIN_RELATIVE_SCALE * float(np.abs(centred).max())
    return (residuals, scale) if scale > min_scale else (np.zeros(len(residuals)), min_scale or 1.0)


def _map_neighbours(points: FloatArray, neighbour_count: int, function: Callable[[IntArray], FloatArray]) -> FloatArray:
    """Return per row the value of `function`, which takes the nearest other rows (m, `neighbour_count`) of m rows."""
    tree = cKDTree(points, balanced_tree=False)
    values = np.empty(len(points))

    def evaluate_chunk(rows: IntArray) -> None:
        values[rows] = function(tree.query(points[rows], min(neighbour_count + 1, len(points)))[1][:, 1:])

    parallel_map(evaluate_chunk, np.array_split(tree.indices, 1 + len(points) // CHUNK_ROW_COUNT))
    return values


def _estimate_outlier_variances(
    points: FloatArray, residuals: FloatArray, sampling_variances: FloatArray
) -> FloatArray:
    """Return the further variance (n,) that explains each residual that is far from its neighbours' median."""
    medians = _map_neighbours(points, OUTLIER_NEIGHBOUR_COUNT, lambda rows: np.median(residuals[rows], axis=1))
    squares = (residuals - medians) ** 2
    relative_variances = np.maximum(sampling_variances / np.median(sampling_variances), 1.0)
    limits = (OUTLIER_THRESHOLD * MAD_TO_STD) ** 2 * np.median(squares / relative_variances) * relative_variances
    return np.where(squares > limits, squares, 0.0)


def _linearise_response(
    family: Family, points: FloatArray, design: FloatArray, y: FloatArray, offset: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the working response, less the global fit, and the Fisher information of each row.

    The expansion is about the global fit plus a local level, as in penalised quasi-likelihood (Breslow and Clayton
    1993). The level comes from the row's neighbours alone, so that a row's weight does not depend on its own error.
    """
    n, p = design.shape
    sample = np.arange(min(n, MAX_FIT_ROWS))
    start = np.zeros((1, p))
    start[0, 0] = family.fit_intercept(np.asarray(y.sum()), np.exp(offset).sum())
    solver = IrlsSolver(family, design[sample], y[sample], offset[sample])
    eta = offset + design @ solver.fit_irls(np.ones((1, len(sample))), sample, start, IRLS_TOLERANCE).coefficients[0]

    def fit_levels(neighbours: IntArray) -> FloatArray:
        levels = np.zeros(len(neighbours))
        for _ in range(LEVEL_ITERATION_COUNT):
            means = family.compute_mean(eta[neighbours] + levels[:, None])
            gradients = np.sum(y[neighbours] - means, axis=1) - LEVEL_PRIOR_PRECISION * levels
            curvatures = family.compute_variance(means).sum(axis=1) + LEVEL_PRIOR_PRECISION
            levels += np.clip(gradients / curvatures, -1.0, 1.0)
        return levels

    levels = _map_neighbours(points, LEVEL_NEIGHBOUR_COUNT, fit_levels)
    means = family.compute_mean(eta + levels)
    information = np.maximum(family.compute_variance(means), MIN_INFORMATION)
    return levels + (y - means) / information, information
