"""Out-of-core PCA, for more rows than fit in memory, such as the cells of an image."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import FloatArray, IntArray
from ..errors import InputError
from ..progress import Progress, ignore_progress, scale_progress
from ..validation import check_size_limit
from .log_ratios import compute_log_ratios, format_column_counts, make_nonpositive_error
from .moments import Moments, map_row_chunks
from .pca import MIN_ROW_COUNT, PcaResult, pca_of_matrix

MAX_BAND_COUNT = 1_000

type BlockReader = Callable[[Progress], Iterable[FloatArray]]


def fit_block_pca(
    read_blocks: BlockReader,
    names: Sequence[str],
    *,
    matrix: str = "correlation",
    zeros: str = "refuse",
    progress: Progress = ignore_progress,
    **options: Any,
) -> PcaResult:
    """Return the PCA of the cells that have a value in every band.

    Args:
        read_blocks: Makes one pass over the data, as arrays (bands, cells) with NaN for missing values.
        names: The bands' names.
        matrix: As in `pca`. "logratio" takes a second pass.
        zeros: As in `pca`.
        progress: Progress callback.
        **options: `rule`, `variance`, `components` and `seed`, as in `pca`.

    Raises:
        InputError: If there are too few bands or complete cells, or as in `pca`.
    """
    check_size_limit(len(names), MAX_BAND_COUNT, "band", "Choose fewer bands (BANDS).")
    if len(names) < 2:
        raise InputError(f"PCA needs at least two bands, and got {len(names)}. Add a raster, or choose more BANDS.")
    zero_replacements = None
    notes = []
    progress_start = 0.0
    if matrix == "logratio":
        progress_start = 0.4
        minima, counts = _scan_nonpositive_values(read_blocks(scale_progress(progress, 0, progress_start)), len(names))
        zero_replacements = minima / 2
        if counts.any():
            affected_bands = format_column_counts(names, counts, "cell")
            if zeros == "refuse":
                raise make_nonpositive_error(affected_bands)
            treatment = (
                "were left out" if zeros == "drop" else "had it replaced by half the band's minimum positive value"
            )
            notes.append(f"Cells with a non-positive value in {affected_bands} {treatment}.")

    def compute_moments(block: FloatArray, cell_slice: slice) -> Moments:
        values = _drop_incomplete_cells(block[:, cell_slice])
        if matrix == "logratio":
            values = _drop_incomplete_cells(
                compute_log_ratios(values.T.astype(float), names, zeros, zero_replacements).T
            )
        return Moments.from_rows(values.T)

    cell_count = 0
    moments = Moments.from_rows(np.empty((0, len(names))))
    for block in read_blocks(scale_progress(progress, progress_start, 0.95)):
        cell_count += block.shape[1]
        moments = sum(map_row_chunks(partial(compute_moments, block), block.T), moments)
    n = moments.n
    if n < MIN_ROW_COUNT:
        raise InputError(f"PCA needs at least 3 cells with a value in every band, and got {n}. Leave out empty bands.")
    if n < cell_count:
        notes.append(
            f"Left out {cell_count - n:,} of the {cell_count:,} cells, which lack a usable value in some band."
        )
    result = pca_of_matrix(
        moments.covariance,
        names=names,
        matrix=matrix,
        n=n,
        centre=moments.mean,
        progress=scale_progress(progress, 0.95, 1),
        **options,
    )
    return replace(result, zeros=zeros, zero_replacements=zero_replacements, notes=(*notes, *result.notes))


def compute_block_scores(result: PcaResult, block: FloatArray) -> FloatArray:
    """Return `result`'s scores (n_components, cells) of `block` (bands, cells), in its dtype; NaN if incomplete."""
    scores = np.empty((result.n_components, block.shape[1]), dtype=block.dtype)

    def project_chunk(cell_slice: slice) -> None:
        values = block[:, cell_slice].T
        if result.matrix == "logratio":
            values = values.astype(float)
            values[np.isnan(values).any(axis=1)] = np.nan
            values = compute_log_ratios(values, result.names, result.zeros, result.zero_replacements)
        result.project_rows(values, out=scores[:, cell_slice].T)

    map_row_chunks(project_chunk, block.T)
    return scores


def _drop_incomplete_cells(values: FloatArray) -> FloatArray:
    """Return the columns of `values` (bands, cells) without NaN."""
    is_incomplete = np.isnan(values).any(axis=0)
    return np.compress(~is_incomplete, values, axis=1) if is_incomplete.any() else values


def _scan_nonpositive_values(blocks: Iterable[FloatArray], band_count: int) -> tuple[FloatArray, IntArray]:
    """Return each band's minimum positive value, and its number of non-positive values, in the complete cells."""
    minima = np.full(band_count, np.inf)
    counts = np.zeros(band_count, dtype=np.int64)  # an image may have over 2**31 cells
    for values in map(_drop_incomplete_cells, blocks):
        minima = np.minimum(minima, values.min(axis=1, where=values > 0, initial=np.inf))
        counts += np.count_nonzero(values <= 0, axis=1)
    return minima, counts
