"""Variogram files: a covariance model as JSON, with the settings under which its numbers hold."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import InputError
from .anisotropy import Anisotropy
from .models import CovarianceModel, decode_model, encode_model

FORMAT_NAME = "GeoVariate variogram"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class StoredVariogram:
    """What the tool `variogram` passes to `kriging`."""

    model: CovarianceModel
    anisotropy: Anisotropy
    is_log: bool
    field: str
    trend_terms: tuple[str, ...]  # the model describes the residuals from these
    unit: str  # of distance; empty if unknown


def write_variogram_file(stored: StoredVariogram, path: Path) -> None:
    """Save `stored` at `path`."""
    content = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **asdict(stored), "model": encode_model(stored.model)}
    path.write_text(json.dumps(content, ensure_ascii=False, indent=1), encoding="utf-8")


def read_variogram_file(path: Path) -> StoredVariogram:
    """Load the variogram at `path`.

    Raises:
        InputError: If the file is not a variogram file, is damaged, or comes from a later release.
    """
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT_NAME or content["version"] > FORMAT_VERSION:
            raise ValueError(f"its format is {content['format']} {content['version']}")
        return StoredVariogram(
            model=decode_model(content["model"]),
            anisotropy=Anisotropy(**content["anisotropy"]),
            is_log=bool(content["is_log"]),
            field=str(content["field"]),
            trend_terms=tuple(map(str, content["trend_terms"])),
            unit=str(content["unit"]),
        )
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name} is not a variogram file that this release can read ({error}). Choose a file that the "
            "Variogram tool saved as VARIOGRAM_FILE, or update GeoVariate."
        ) from None
