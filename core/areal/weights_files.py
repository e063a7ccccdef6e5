"""Writes spatial weights files: GAL, GWT, Matrix Market, INLA and WinBUGS."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import batched, chain, pairwise
from pathlib import Path
from urllib.parse import quote

import numpy as np
from scipy import sparse
from scipy.io import mmwrite

from ..errors import InputError
from ..formatting import format_list
from .graph import Graph

FORMAT_NAMES = {".gal": "GAL", ".gwt": "GWT", ".mtx": "Matrix Market", ".graph": "INLA graph", ".txt": "WinBUGS"}
ID_BASED_SUFFIXES = (".gal", ".gwt")  # the other formats number the areas from 1
UNWEIGHTED_SUFFIXES = (".gal", ".graph")
WINBUGS_ITEMS_PER_LINE = 15


def check_weights_destination(path: Path, ids: Iterable[str]) -> None:
    """Raise `InputError` unless the suffix of `path` names a format that can store `ids`."""
    suffix = path.suffix.lower()
    if suffix not in FORMAT_NAMES:
        suffixes = format_list((f"{key} ({name})" for key, name in FORMAT_NAMES.items()), quote=False)
        raise InputError(f"The extension of {path.name} is not a weights format. Use one of {suffixes}.")
    if suffix in ID_BASED_SUFFIXES and (invalid_ids := [area_id for area_id in ids if len(area_id.split()) != 1]):
        raise InputError(
            f"GAL and GWT files cannot hold IDs with spaces, such as {format_list(invalid_ids, max_items=3)}. "
            "Choose another ID field."
        )


def write_weights(path: Path, graph: Graph, ids: Sequence[str], *, id_field: str = "id") -> None:
    """Write a weights file.

    Args:
        path: The destination. Its suffix selects one of `FORMAT_NAMES`.
        graph: The neighbour graph.
        ids: Each area's ID.
        id_field: The name of the ID field, for the header.

    Raises:
        InputError: As `check_weights_destination`.
    """
    check_weights_destination(path, ids)
    suffix = path.suffix.lower()
    if suffix == ".mtx":
        write_matrix_market(path, graph.weights)
        return
    if suffix not in ID_BASED_SUFFIXES:
        ids = [str(number) for number in range(1, len(graph) + 1)]
    origin_ids = np.array(ids, dtype=object)
    target_ids = origin_ids[graph.weights.indices].tolist()
    neighbour_counts = graph.neighbour_counts.tolist()
    neighbour_lists = (" ".join(target_ids[start:end]) for start, end in pairwise(graph.weights.indptr.tolist()))
    header = f"0 {len(graph)} {_escape_token(path.stem)} {_escape_token(id_field)}"
    records: Iterable[str]
    if suffix == ".gal":
        records = map("{} {}\n{}".format, origin_ids, neighbour_counts, neighbour_lists)
    elif suffix == ".gwt":
        records = map("{} {} {}".format, np.repeat(origin_ids, neighbour_counts), target_ids, _format_weights(graph))
    elif suffix == ".graph":
        header = str(len(graph))
        records = (line.rstrip() for line in map("{} {} {}".format, origin_ids, neighbour_counts, neighbour_lists))
    else:
        vectors = {"adj": target_ids, "weights": _format_weights(graph), "num": list(map(str, neighbour_counts))}
        header = _format_winbugs_list(vectors)
        records = []
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in chain([header], records))


def write_matrix_market(path: Path, matrix: sparse.spmatrix, *, symmetric: bool = True) -> None:
    """Write `matrix` to `path` in Matrix Market coordinate format: only its lower triangle if it is `symmetric`."""
    with path.open("wb") as file:
        mmwrite(file, matrix, field="real", symmetry="symmetric" if symmetric else "general")


def _escape_token(text: str) -> str:
    """Percent-encode whitespace in `text`, since readers split the header at it."""
    return re.sub(r"[\s%]", lambda match: quote(match[0]), text)


def _format_weights(graph: Graph) -> list[str]:
    """Return the text of each stored weight, formatting each distinct value once."""
    unique_values, indices = np.unique(graph.weights.data, return_inverse=True)
    texts = np.array([repr(value).removesuffix(".0") for value in unique_values.tolist()], dtype=object)
    return texts[indices].tolist()


def _format_winbugs_list(vectors: dict[str, list[str]]) -> str:
    assignments = []
    for name, items in vectors.items():
        lines = ",\n".join(", ".join(line_items) for line_items in batched(items, WINBUGS_ITEMS_PER_LINE))
        assignments.append(f"{name} = c({lines})")
    return "list(" + ",\n".join(assignments) + ")"
