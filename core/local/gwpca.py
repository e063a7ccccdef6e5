"""Geographically weighted principal component analysis (Harris, Brunsdon and Charlton 2011)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ..arrays import BoolArray, FloatArray
from ..components.pca import PcaResult, pca
from ..errors import InputError
from ..formatting import format_count
from ..progress import Progress, ignore_progress, scale_progress
from ..space import PLANE, Space
from ..validation import DEFAULT_SEED, check_choice, check_row_count, check_size_limit, validate_coords, validate_matrix
from .bandwidth.grid import MAX_EXHAUSTIVE_ROWS
from .bandwidth.selection import BandwidthSearchResult, NoFeasibleBandwidthError, search_bandwidth
from .inference.structure import compute_structure_test
from .inference.variation import VariationTest
from .kernel_sums.weights import ADAPTIVE_RADIUS_FACTOR, KernelWeights
from .sampling import INFERENCE_CHOICES
from .weighted_pca.local_covariance import LocalComponents, LocalCovarianceModel
from .weighted_pca.sign_alignment import align_signs

MAX_FIELDS = 100
MAX_PRODUCTS = 250_000_000  # 2 GB
RANK_TOLERANCE = 1e-11  # as a proportion of the total variance
# The bandwidth search ends at this ratio between the ends of its bracket.
SMALL_DATA_TOLERANCE_RATIO = 1.002
LARGE_DATA_TOLERANCE_RATIO = 1.06


@dataclass(frozen=True, eq=False)
class GwpcaResult:
    """Local principal components. Per-row results are for the rows where `used` is true."""

    pca: PcaResult  # the global PCA, which standardises the fields and sets the number of components
    used: BoolArray  # (input rows,) False where the log-ratio transform dropped a row with a zero
    kernel: str
    adaptive: bool
    bandwidth: float
    search: BandwidthSearchResult | None  # None if the bandwidth was given
    local: LocalComponents
    scores: FloatArray  # (n, components) centred on the local mean
    sign_agreement: FloatArray  # (components,) fraction of neighbour pairs whose loadings have a positive inner product
    variation: VariationTest | None  # of the covariance structure; None under classical inference
    notes: tuple[str, ...]
    _model: LocalCovarianceModel = field(repr=False)

    def compute_components(self, coords: ArrayLike, *, progress: Progress = ignore_progress) -> LocalComponents:
        """Return the components at `coords` (m, 2), signed like the nearest data point's, reporting to `progress`."""
        index = self._model.weighting.neighbour_index
        points = validate_coords(coords)
        local = self._model.compute_components(
            index.build_leaves(points), self.bandwidth, self.pca.n_components, progress
        )
        _, nearest_rows = cKDTree(index.points).query(index.space.embed(points))
        cosines = np.einsum("mpk,mpk->mk", local.loadings, self.local.loadings[nearest_rows])
        return replace(local, loadings=local.loadings * np.where(cosines < 0, -1, 1)[:, None])

    def compute_scores(
        self, coords: ArrayLike, X: ArrayLike, *, progress: Progress = ignore_progress
    ) -> tuple[LocalComponents, FloatArray]:
        """Project new observations onto their local components.

        Args:
            coords: Locations (m, 2).
            X: Field values (m, p) in original units.
            progress: Receives the completed fraction.

        Returns:
            The components at `coords`, and the scores (m, components).
        """
        rows = _standardise_rows(self.pca, X)
        local = self.compute_components(validate_coords(coords, len(rows)), progress=progress)
        return local, local.compute_scores(rows)


class _GwmodelWeights(KernelWeights):
    """GWmodel's adaptive radius, the k-th distance itself. Only the boxcar, non-zero at its edge, keeps the margin."""

    def compute_adaptive_radii(self, kth_distances: FloatArray) -> FloatArray:
        if self.kernel.name != "boxcar":
            kth_distances = kth_distances / ADAPTIVE_RADIUS_FACTOR
        return super().compute_adaptive_radii(kth_distances)


def gwpca(
    coords: ArrayLike,
    X: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    matrix: str = "correlation",
    rule: str = "variance",
    variance: float = 85.0,
    components: int | None = None,
    zeros: str = "refuse",
    seed: int = DEFAULT_SEED,
    kernel: str = "bisquare",
    adaptive: bool = True,
    bandwidth: float | None = None,
    space: Space = PLANE,
    inference: str = "classical",
    progress: Progress = ignore_progress,
) -> GwpcaResult:
    """Compute the principal components of the kernel-weighted covariance matrix at each data point.

    The fields are standardised once, by the global PCA. A local covariance is centred on the weighted mean and divided
    by the sum of the weights.

    Args:
        coords: Locations (n, 2).
        X: Field values (n, p).
        names: Names of the fields.
        matrix: "correlation", "covariance" or "logratio", as in `pca`.
        rule: How the global PCA selects the number of components.
        variance: Percentage of the variance to retain under the rule "variance".
        components: Number of components, which overrides `rule`.
        zeros: Treatment of zeros in log-ratios, as in `pca`.
        seed: Seed of parallel analysis and of the permutation test.
        kernel: "bisquare", "gaussian", "exponential", "tricube" or "boxcar".
        adaptive: Whether the bandwidth is a neighbour count instead of a distance.
        bandwidth: None minimises the leave-one-out reconstruction error.
        space: Metric of `coords`.
        inference: "robust" adds a permutation test of whether the covariance structure varies over the map.
        progress: Receives the completed fraction.

    Raises:
        InputError: If an input is invalid or exceeds a size limit, or the local covariances have too low a rank.
    """
    check_choice(inference, INFERENCE_CHOICES, "inference")
    fit_fraction = 0.7 if inference == "robust" else 1.0
    test_progress = scale_progress(progress, fit_fraction, 1.0)
    progress = scale_progress(progress, 0.0, fit_fraction)
    values, field_names = validate_matrix(X, names)
    n, p = values.shape
    check_size_limit(p, MAX_FIELDS, "field", "Choose fewer fields.")
    check_size_limit(n * (p + 1) * (p + 2) / 2, MAX_PRODUCTS, "stored product", "Choose fewer fields or features.")
    global_pca = pca(
        values,
        names=field_names,
        matrix=matrix,
        rule=rule,
        variance=variance,
        components=components,
        zeros=zeros,
        seed=seed,
        progress=scale_progress(progress, 0.0, 0.01),
    )
    component_count = global_pca.n_components
    rows = _standardise_rows(global_pca, values)
    is_used = ~np.isnan(rows[:, 0])
    rows = rows[is_used]
    points = validate_coords(coords, n)[is_used]
    check_row_count(len(rows), component_count + 5, f"A local PCA with {format_count(component_count, 'component')}")

    weighting = _GwmodelWeights.from_coords(points, space, kernel, adaptive)
    index = weighting.neighbour_index
    # At full rank the reconstruction error is zero for every bandwidth, so cross-validation omits a component.
    rank = int(np.sum(global_pca.variance_ratios > RANK_TOLERANCE))
    validation_rank = min(component_count, max(1, rank - 1))
    model = LocalCovarianceModel(weighting, points, rows, validation_rank)
    notes = list(global_pca.notes)
    search = None
    if bandwidth is None:
        search = _select_bandwidth(model, component_count, scale_progress(progress, 0.01, 0.7))
        bandwidth = search.bandwidth
        if validation_rank < component_count:
            notes.append(f"All components are kept, so the bandwidth was chosen for the first {validation_rank}.")
    else:
        bandwidth = weighting.validate_bandwidth(bandwidth)

    fit_progress = scale_progress(progress, 0.7 if search else 0.01, 0.95)
    local = model.compute_components(index.leaves, bandwidth, component_count, fit_progress)
    notes += _check_local_ranks(local, bandwidth)
    signs, agreement = align_signs(local.loadings, index.points, global_pca.loadings, scale_progress(progress, 0.95, 1))
    local = replace(local, loadings=local.loadings * signs[:, None])
    variation = None
    if inference == "robust":
        variation = compute_structure_test(
            points, rows, names=field_names, space=space, seed=seed, progress=test_progress
        )
    return GwpcaResult(
        pca=global_pca,
        used=is_used,
        kernel=kernel,
        adaptive=adaptive,
        bandwidth=bandwidth,
        search=search,
        local=local,
        scores=local.compute_scores(rows),
        sign_agreement=agreement,
        variation=variation,
        notes=tuple(notes),
        _model=model,
    )


def _standardise_rows(global_pca: PcaResult, X: ArrayLike) -> FloatArray:
    """Return `X` after the transformation, centring and scaling of `global_pca`."""
    return global_pca.scores(X, components=len(global_pca.names)) @ global_pca.rotation.T


def _select_bandwidth(model: LocalCovarianceModel, component_count: int, progress: Progress) -> BandwidthSearchResult:
    """Return the bandwidth that minimises the cross-validation score."""
    is_small = len(model.products) <= MAX_EXHAUSTIVE_ROWS
    try:
        search = search_bandwidth(
            model,
            model.weighting,
            min_neighbours=component_count + 2,
            tolerance_ratio=SMALL_DATA_TOLERANCE_RATIO if is_small else LARGE_DATA_TOLERANCE_RATIO,
            progress=progress,
        )
    except NoFeasibleBandwidthError:
        raise InputError(
            "Cross-validation is undefined at every bandwidth: omitting one feature leaves too low a rank, for example "
            "because a field is non-zero in one row only. Remove such fields, reduce COMPONENTS, or set BANDWIDTH."
        ) from None
    return replace(search, sampled=model.is_sampled)


def _check_local_ranks(local: LocalComponents, bandwidth: float) -> list[str]:
    """Return a warning if some local covariances are rank deficient, and raise `InputError` if all are."""
    is_undefined = np.isnan(local.eigenvalues[:, 0])
    components = format_count(local.loadings.shape[2], "component")
    if is_undefined.all():
        raise InputError(
            f"The bandwidth {bandwidth:g} is too narrow: every local covariance matrix has too low a rank for "
            f"{components}. Increase BANDWIDTH, or leave it empty to search."
        )
    if not is_undefined.any():
        return []
    return [
        f"Around {format_count(is_undefined.sum(), 'feature')} the local covariance matrix has too low a rank for "
        f"{components}, so the results there are NULL. Increase BANDWIDTH, or reduce COMPONENTS."
    ]
