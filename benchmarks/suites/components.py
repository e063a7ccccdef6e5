"""PCA of tables and rasters and MULTISPATI, against scikit-learn, multispaeti and GDAL's reading and writing alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.areal.proximity import nearest
from ...core.arrays import FloatArray
from ...core.components.block_pca import compute_block_scores, fit_block_pca
from ...core.components.multispati import MultispatiResult, multispati
from ...core.components.pca import PcaResult, pca
from ..cases import Job, register_case, register_sample_case
from ..paths import SAMPLES_DIRECTORY
from ..peers import PeerResult, run_python_peer
from ..timing import measure_core
from ..workspace import Workspace, make_clustered_points, make_columns

SKLEARN_SCRIPT = """from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
def job():
    model = PCA(3)
    model.fit_transform(StandardScaler().fit_transform(X))
    return model.explained_variance_ratio_"""
MULTISPAETI_SCRIPT = """from multispaeti import MultispatiPCA
from scipy.sparse import csr_array
from sklearn.preprocessing import StandardScaler
W = csr_array((np.ones(len(indices)), indices.astype("int32"), offsets.astype("int32")))
def job():
    model = MultispatiPCA(3, connectivity=W)
    model.fit_transform(StandardScaler().fit_transform(X))
    return model.eigenvalues_"""
COMPRESSION_OPTIONS = ["COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=3", "BLOCKYSIZE=16", "NUM_THREADS=ALL_CPUS"]
BAND_COUNT = 10
GEORGIA_FIELDS = ["PctRural", "PctEld", "PctFB", "PctPov", "PctBlack", "TotPop90"]

register_sample_case("pca", "OUTPUT LOADINGS", INPUT=SAMPLES_DIRECTORY / "georgia.gpkg", FIELDS=GEORGIA_FIELDS)
register_sample_case("multispati", "OUTPUT LOADINGS", INPUT=SAMPLES_DIRECTORY / "georgia.gpkg", FIELDS=GEORGIA_FIELDS)
register_sample_case("rasterpca", "RASTER LOADINGS", INPUT=SAMPLES_DIRECTORY / "ocean.tif", BANDS="1..6")


def _make_three_factor_data(n: int, p: int) -> FloatArray:
    rng = np.random.default_rng(n)
    return 5_000 + 300 * rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) + 50 * rng.normal(size=(n, p))


def _write_image(workspace: Workspace, size: int, strip_height: int) -> tuple[Any, Path]:
    """Write a square image that repeats one strip of rows, and return that strip and the path."""
    values = _make_three_factor_data(size * strip_height, BAND_COUNT)
    strip = values.T.reshape(BAND_COUNT, strip_height, size).astype(np.uint16)
    image = np.tile(strip, (1, size // strip_height, 1))
    return strip, workspace.write_raster(image, (5e5, 10, 0, 5e6, 0, -10), "EPSG:32631")


def _run_sklearn(script: str, X: Any, result: PcaResult) -> list[PeerResult]:
    return [run_python_peer("scikit-learn", script, X=X).compare_with(result.variance_ratios[:3])]


@register_case("pca", "small: 300 rows by 8 fields", 300, 8)
@register_case("pca", "large: 100,000 rows by 30 fields", 100_000, 30)
@register_case("pca", "huge: a million rows by 8 fields", 1_000_000, 8)
def _build_table_job(workspace: Workspace, n: int, p: int) -> Job:
    X = _make_three_factor_data(n, p)
    columns = make_columns(X)
    path = workspace.write_layer(make_clustered_points(n, np.random.default_rng(n)), columns)

    def fit_and_score() -> PcaResult:
        result = pca(X, components=3)
        result.scores(X)
        return result

    return Job(
        run_core=fit_and_score,
        parameters={"INPUT": path, "FIELDS": list(columns), "COMPONENTS": 3},
        run_peers=partial(_run_sklearn, SKLEARN_SCRIPT, X),
    )


@register_case("multispati", "small: 300 rows by 8 fields", 300, 8)
@register_case("multispati", "large: 100,000 rows by 30 fields", 100_000, 30)
@register_case("multispati", "huge: a million rows by 8 fields", 1_000_000, 8)
def _build_multispati_job(workspace: Workspace, n: int, p: int) -> Job:
    coords = make_clustered_points(n, np.random.default_rng(n))
    X = _make_three_factor_data(n, p)
    X[:, : p // 2] += 300 * np.sin(2 * (coords - coords.mean(axis=0)) / coords.std(axis=0)).sum(axis=1, keepdims=True)
    columns = make_columns(X)
    graph = nearest(coords)

    def fit_and_score() -> MultispatiResult:
        """Leave out the permutation test, which the peer lacks."""
        result = multispati(X, graph, components=3, permutations=0)
        result.scores(X)
        return result

    def run_peer(result: MultispatiResult) -> list[PeerResult]:
        W = graph.weights
        peer = run_python_peer("multispaeti", MULTISPAETI_SCRIPT, X=X, indices=W.indices, offsets=W.indptr)
        return [peer.compare_with(result.eigenvalues[:3])]

    parameters = {"INPUT": workspace.write_layer(coords, columns), "FIELDS": list(columns), "COMPONENTS": 3}
    return Job(run_core=fit_and_score, parameters=parameters, run_peers=run_peer)


@register_case("rasterpca", "small: 200 x 200 x 10", 200)
@register_case("rasterpca", "large: 2,000 x 2,000 x 10", 2_000)
def _build_in_memory_job(workspace: Workspace, size: int) -> Job:
    image, path = _write_image(workspace, size, size)
    bands = image.reshape(BAND_COUNT, -1).astype(np.float32)
    names = [f"band{index + 1}" for index in range(BAND_COUNT)]

    def fit_and_score() -> PcaResult:
        result = fit_block_pca(lambda _: [bands], names, components=3)
        compute_block_scores(result, bands)
        return result

    return Job(
        run_core=fit_and_score,
        parameters={"INPUT": path, "COMPONENTS": 3},
        outputs="RASTER",
        run_peers=partial(_run_sklearn, f"X = X.astype('float32')\n{SKLEARN_SCRIPT}", bands.T),
    )


@register_case("rasterpca", "huge: 10,000 x 10,000 x 10")
def _build_out_of_core_job(workspace: Workspace) -> Job:
    size = 10_000
    strip_height = 250
    _, path = _write_image(workspace, size, strip_height)

    def copy_strips(scores: bytes, options: list[str]) -> None:
        source = gdal.Open(str(path))
        target_path = str(workspace.directory / "copy.tif")
        target = gdal.GetDriverByName("GTiff").Create(target_path, size, size, 3, gdal.GDT_Float32, options)
        for first_row in range(0, size, strip_height):
            source.ReadRaster(0, first_row, size, strip_height)
            target.WriteRaster(0, first_row, size, strip_height, scores)

    def run_gdal(results: Any) -> Iterator[PeerResult]:
        scores = gdal.Open(results["RASTER"]).ReadRaster(0, 0, size, strip_height)
        for description, options in (("with our compression", COMPRESSION_OPTIONS), ("without compression", [])):
            seconds = measure_core(partial(copy_strips, scores, ["INTERLEAVE=BAND", *options])).seconds
            note = f"only reading and writing, {description}"
            yield PeerResult("GDAL", seconds, np.zeros(1), note, file_to_file=True)

    return Job(parameters={"INPUT": path, "COMPONENTS": 3}, outputs="RASTER", run_peers=run_gdal)
