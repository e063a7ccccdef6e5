"""Spatial PCA against SpatPCA, and principal component regression against scikit-learn."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
from osgeo import gdal

from ...core.arrays import FloatArray
from ...core.components import spatial_pca_solver
from ...core.components.forecast_skill import PLAIN
from ...core.components.pcr import PcrResult, pcr
from ...core.components.spatial_pca import SpatialPcaResult, spatial_pca
from ...core.space import EARTH
from ..cases import Job, register_case, register_sample_case
from ..paths import SAMPLES_DIRECTORY
from ..peers import PeerResult, has_r_package, run_python_peer, run_r_peer
from ..workspace import EXTENT_ORIGIN, EXTENT_WIDTH, Workspace, make_columns

SPATPCA_SCRIPT = """library(SpatPCA)
sparseness <- c(0, exp(seq(log(1), log(400), length.out = 10)))
job <- function() t(spatpca(coords, scale(Y, scale = FALSE), K = 4, tau2 = sparseness)$eigenfn)"""
SKLEARN_SCRIPT = """from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
def job():
    model = make_pipeline(PCA(4), LinearRegression())
    errors = cross_val_predict(model, X, Y, cv=LeaveOneOut()) - Y
    model.fit(X, Y)
    return np.mean(errors**2) ** 0.5"""
PATCH_WIDTH = 0.15  # in the unit square
OCEAN_PATH = SAMPLES_DIRECTORY / "ocean.tif"
STATIONS_PATH = SAMPLES_DIRECTORY / "stations.gpkg"
YEAR_FIELDS = [f"y{year}" for year in range(1991, 2021)]

register_sample_case("spatialpca", "OUTPUT SERIES RASTER", INPUT=STATIONS_PATH, FIELDS=YEAR_FIELDS)
register_sample_case("rasterspatialpca", "RASTER SERIES", INPUT=OCEAN_PATH)
register_sample_case(
    "pcrforecast", "OUTPUT VALIDATION", PREDICTOR_RASTER=OCEAN_PATH, RESPONSE=STATIONS_PATH, RESPONSE_FIELDS=YEAR_FIELDS
)


def _make_patch_field(points: FloatArray, width: float, time_count: int = 20) -> tuple[FloatArray, FloatArray]:
    """Return a field (times, sites) of four Gaussian patches in unit noise, and the orthonormalised patches."""
    rng = np.random.default_rng(0)
    centres = [points[0]]
    for _ in range(4):
        distances = np.linalg.norm(points[:, None] - np.array(centres), axis=2).min(axis=1)
        centres.append(points[np.argsort(distances)[len(points) * 9 // 10]])
    squared_distances = np.sum((points[:, None] - np.array(centres[1:])) ** 2, axis=2)
    true_patterns = np.linalg.qr(np.exp(-squared_distances / width**2))[0]
    scores = rng.normal(size=(time_count, 4)) * np.array([1.5, 1.3, 1.1, 1.0]) * len(points) ** 0.25
    return scores @ true_patterns.T + rng.normal(size=(time_count, len(points))), true_patterns


def _make_scattered_field(site_count: int, time_count: int = 20) -> tuple[FloatArray, FloatArray, FloatArray]:
    coords = np.random.default_rng(1).uniform(size=(site_count, 2))
    return coords, *_make_patch_field(coords, PATCH_WIDTH, time_count)


def _compute_subspace_distance(A: FloatArray, B: FloatArray) -> float:
    return float(np.sqrt(2) * np.linalg.norm(A - B @ (B.T @ A)))


def _describe_pattern_error(patterns: FloatArray, true_patterns: FloatArray) -> str:
    return f"pattern error {_compute_subspace_distance(patterns, true_patterns):.2f}"


def _run_spatpca(coords: FloatArray, Y: FloatArray, true_patterns: FloatArray) -> Iterator[PeerResult]:
    if has_r_package("SpatPCA"):
        peer = run_r_peer("SpatPCA", SPATPCA_SCRIPT, coords=coords, Y=Y)
        yield peer.add_note(
            lambda patterns: f"its error {_compute_subspace_distance(patterns.reshape(-1, 4), true_patterns):.2f}"
        )


@register_case("spatialpca", "small: 200 sites", 200)
@register_case("spatialpca", "1,000 sites", 1_000)
@register_case("spatialpca", "large: 2,500 sites", 2_500)
def _build_station_job(workspace: Workspace, site_count: int) -> Job:
    coords, Y, true_patterns = _make_scattered_field(site_count)
    columns = make_columns(Y.T)
    path = workspace.write_layer(EXTENT_ORIGIN + EXTENT_WIDTH * coords, columns)
    return Job(
        run_core=lambda: spatial_pca(coords, Y, components=4),
        parameters={"INPUT": path, "FIELDS": list(columns), "COMPONENTS": 4},
        run_peers=lambda _: _run_spatpca(coords, Y, true_patterns),
        describe_result=lambda result: _describe_pattern_error(result.patterns, true_patterns),
    )


@register_case("spatialpca", "12,000 sites, on the reduced basis")
def _build_reduced_basis_job(workspace: Workspace) -> Job:
    """Measure the reduced basis's error at the largest size that also has an exact fit."""
    coords, Y, true_patterns = _make_scattered_field(12_000)

    def fit_reduced_basis() -> SpatialPcaResult:
        with patch.object(spatial_pca_solver, "MAX_EXACT_SITE_COUNT", 0):
            return spatial_pca(coords, Y, components=4)

    def describe_result(result: SpatialPcaResult) -> str:
        exact = spatial_pca(coords, Y, components=4, smoothness=result.smoothness, sparseness=result.sparseness)
        approximation_error = _compute_subspace_distance(result.patterns, exact.patterns)
        exact_error = _compute_subspace_distance(exact.patterns, true_patterns)
        return f"{approximation_error:.3f} from the exact fit, whose error is {exact_error:.2f}"

    return Job(run_core=fit_reduced_basis, describe_result=describe_result)


@register_case("rasterspatialpca", "small: 20 x 20 cells")
def _build_regional_grid_job(workspace: Workspace) -> Job:
    coords = np.indices((20, 20))[::-1].reshape(2, -1).T / 20
    Y, true_patterns = _make_patch_field(coords, PATCH_WIDTH)
    geotransform = (EXTENT_ORIGIN[0], 1e3, 0, EXTENT_ORIGIN[1], 0, -1e3)
    path = workspace.write_raster(Y.reshape(-1, 20, 20), geotransform, "EPSG:32631")
    return Job(
        run_core=lambda: spatial_pca(coords, Y, components=4),
        parameters={"INPUT": path, "COMPONENTS": 4},
        outputs="RASTER",
        run_peers=lambda _: _run_spatpca(coords, Y, true_patterns),
        describe_result=lambda result: _describe_pattern_error(result.patterns, true_patterns),
    )


@register_case("rasterspatialpca", "large: a globe of 10,512 cells", 144, 73, time_core=True)
@register_case("rasterspatialpca", "huge: a globe of 100,352 cells", 448, 224, time_core=False)
def _build_global_grid_job(workspace: Workspace, column_count: int, row_count: int, *, time_core: bool) -> Job:
    longitudes, latitudes = np.meshgrid(np.arange(column_count) * 360 / column_count, np.linspace(90, -90, row_count))
    coords = np.column_stack([longitudes.ravel(), latitudes.ravel()])
    Y, true_patterns = _make_patch_field(EARTH.embed(coords), 2e6)
    areas = np.cos(np.radians(coords[:, 1]))
    cell_width = 360 / column_count
    cell_height = 180 / (row_count - 1)
    geotransform = (-cell_width / 2, cell_width, 0, 90 + cell_height / 2, 0, -cell_height)
    path = workspace.write_raster(Y.reshape(-1, row_count, column_count), geotransform, "EPSG:4326")

    def describe_result(_: Any) -> str:
        patterns = gdal.Open(str(workspace.get_output_path("RASTER"))).ReadAsArray().reshape(4, -1).T
        return _describe_pattern_error(patterns, np.linalg.qr(true_patterns * np.sqrt(areas)[:, None])[0])

    return Job(
        run_core=(lambda: spatial_pca(coords, Y, components=4, weights=areas, space=EARTH)) if time_core else None,
        parameters={"INPUT": path, "COMPONENTS": 4},
        outputs="RASTER",
        describe_result=describe_result,
    )


@register_case("pcrforecast", "small: 300 sites to 30, 30 times, plain", 300, 30, 30, "plain")
@register_case("pcrforecast", "300 sites to 30, 30 times, smooth", 300, 30, 30, "smooth")
@register_case("pcrforecast", "large: 10,000 sites to 2,000, 50 times, plain", 10_000, 2_000, 50, "plain")
@register_case("pcrforecast", "10,000 sites to 2,000, 50 times, smooth", 10_000, 2_000, 50, "smooth")
def _build_forecast_job(
    workspace: Workspace, predictor_site_count: int, response_site_count: int, time_count: int, method: str
) -> Job:
    coords, X, true_patterns = _make_scattered_field(predictor_site_count, time_count)
    rng = np.random.default_rng(2)
    Y = X @ true_patterns @ rng.normal(size=(4, response_site_count))
    Y += 5 * rng.normal(size=Y.shape)
    map_coords = EXTENT_ORIGIN + EXTENT_WIDTH * coords
    predictor_columns = make_columns(X.T)

    def run_sklearn(result: PcrResult) -> Iterator[PeerResult]:
        if method == "plain":  # no peer has the smooth method
            yield run_python_peer("scikit-learn", SKLEARN_SCRIPT, X=X, Y=Y).compare_with(result.rmse()[PLAIN])

    return Job(
        run_core=lambda: pcr(
            coords, X, Y, components=4, detrend=False, buffer=0, smoothness=0.0 if method == "plain" else None
        ),
        parameters={
            "PREDICTOR": workspace.write_layer(map_coords, predictor_columns),
            "RESPONSE": workspace.write_layer(map_coords[:response_site_count], make_columns(Y.T), name="response"),
            "PREDICTOR_FIELDS": list(predictor_columns),
            "RESPONSE_FIELDS": list(predictor_columns),
            "COMPONENTS": 4,
            "METHOD": method,
        },
        run_peers=run_sklearn,
    )
