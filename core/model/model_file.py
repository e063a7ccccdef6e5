"""Fitted-model files (.gvmodel): a ZIP archive of model.json and the .npy arrays that it refers to.

Nothing is pickled, so opening a file runs no code from it.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from ..errors import InputError
from ..space import Space
from .design import Design, Variable
from .fitted_model import CoordinateSystem, FittedModel
from .prediction import Predictor

FORMAT_NAME = "GeoVariate model"
FORMAT_VERSION = 1
MANIFEST_NAME = "model.json"
_UPDATE_REMEDY = "Update GeoVariate, or fit the model again with this version."


def write_model_file(model: FittedModel, path: Path) -> None:
    """Save `model` at `path`."""
    predictor: Any = model.predictor
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        state = {field.name: getattr(predictor, field.name) for field in fields(predictor)}
        manifest = {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "kind": predictor.KIND,
            "title": model.title,
            "response": model.response,
            "holds_training_rows": predictor.HOLDS_TRAINING_ROWS,
            "variables": [asdict(variable) for variable in model.design.variables],
            "auxiliary": {role: asdict(variable) for role, variable in model.auxiliary.items()},
            "smearing_factor": model.smearing_factor,
            "coordinate_system": _encode_value(vars(model.coordinate_system), archive),
            "state": _encode_value(state, archive),
        }
        archive.writestr(MANIFEST_NAME, json.dumps(manifest, ensure_ascii=False, allow_nan=False, indent=1))


def read_model_file(path: Path, predictor_classes: Collection[type[Predictor]]) -> FittedModel:
    """Load the model at `path`, whose predictor is of one of `predictor_classes`.

    Raises:
        InputError: If the file is not a model, is damaged, or comes from a later release.
    """
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST_NAME))
            if manifest["format"] != FORMAT_NAME:
                raise ValueError(f"its format is {manifest['format']}")
            predictor_class = _find_predictor_class(manifest, predictor_classes, path)
            return FittedModel(
                title=str(manifest["title"]),
                response=str(manifest["response"]),
                design=Design(tuple(map(_decode_variable, manifest["variables"]))),
                predictor=predictor_class(**_decode_value(manifest["state"], archive)),
                coordinate_system=CoordinateSystem(**_decode_value(manifest["coordinate_system"], archive)),
                smearing_factor=manifest["smearing_factor"],
                auxiliary={role: _decode_variable(variable) for role, variable in manifest["auxiliary"].items()},
            )
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"The model file {path} does not exist. Check the path in MODEL_FILE.") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path.name} is damaged, or is not a GeoVariate model file ({error}). Choose a file that a tool saved as "
            "MODEL_FILE, or fit the model again."
        ) from None


def _find_predictor_class(
    manifest: Mapping[str, Any], predictor_classes: Collection[type[Predictor]], path: Path
) -> type[Predictor]:
    if manifest["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path.name} has the newer format version {manifest['version']}, and this release reads up to "
            f"{FORMAT_VERSION}. {_UPDATE_REMEDY}"
        )
    for predictor_class in predictor_classes:
        if manifest["kind"] == predictor_class.KIND:
            return predictor_class
    raise InputError(f'{path.name} holds a newer kind of model, "{manifest["kind"]}". {_UPDATE_REMEDY}')


def _decode_variable(values: Mapping[str, Any]) -> Variable:
    return Variable(**{**values, "levels": tuple(values["levels"])})


def _encode_value(value: Any, archive: ZipFile) -> Any:
    """Return `value` as JSON, in which an object's only key is its type. Arrays go into `archive`."""
    match value:
        case np.ndarray():
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, value, allow_pickle=False)
            return {"array": name}
        case np.generic():
            return _encode_value(value.item(), archive)
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case Space():
            return {"space": value.radius}
        case Mapping():
            return {"mapping": {key: _encode_value(item, archive) for key, item in value.items()}}
        case tuple() | list():
            return [_encode_value(item, archive) for item in value]
    return value


def _decode_value(value: Any, archive: ZipFile) -> Any:
    match value:
        case {"array": name}:
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is verified at the member's end
            return array
        case {"float": text}:
            return float(text)
        case {"space": radius}:
            return Space(radius)
        case {"mapping": dict(items)}:
            return {key: _decode_value(item, archive) for key, item in items.items()}
        case list():
            return tuple(_decode_value(item, archive) for item in value)
    return value
