"""Fitted-model files keep every value, run no code, and are refused when damaged or newer."""

import json
from dataclasses import dataclass
from io import BytesIO
from math import inf
from typing import Any, ClassVar
from zipfile import ZipFile

import numpy as np
import pytest

from geovariate.core.errors import InputError
from geovariate.core.model.design import Design, Variable
from geovariate.core.model.fitted_model import CoordinateSystem, FittedModel
from geovariate.core.model.model_file import read_model_file, write_model_file
from geovariate.core.model.prediction import Prediction, Predictor
from geovariate.core.space import EARTH

DESIGN = Design((Variable("höhe", "number", -1.5, 2.0), Variable("zone", "category", levels=("b", "a"))))


@dataclass(frozen=True)
class ConstantPredictor(Predictor):
    KIND: ClassVar[str] = "constant"

    values: Any
    options: Any

    def predict_rows(self, coords, X, auxiliary, progress=None):
        return Prediction(self.values[: len(X)], np.ones(len(X)))


@pytest.fixture
def path(tmp_path):
    predictor = ConstantPredictor(np.random.default_rng(0).normal(size=500), {"a": (inf, None, EARTH), "array": "x"})
    model = FittedModel("Title", "y", DESIGN, predictor, CoordinateSystem("WKT", EARTH, "m"), smearing_factor=1.1)
    write_model_file(model, tmp_path / "model.gvmodel")
    return tmp_path / "model.gvmodel"


def replace_member(path, name, transform):
    with ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, transform(content) if member == name else content)


def test_round_trip_keeps_every_value(path):
    model = read_model_file(path, [ConstantPredictor])
    np.testing.assert_array_equal(model.predictor.values, np.random.default_rng(0).normal(size=500))
    assert model.predictor.options == {"a": (inf, None, EARTH), "array": "x"}
    assert model.design == DESIGN
    assert model.coordinate_system == CoordinateSystem("WKT", EARTH, "m")
    assert model.smearing_factor == 1.1


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"a,b\n1,2\n",
        lambda content: content[:-200],
        lambda content: content[:2000] + bytes([content[2000] ^ 1]) + content[2001:],
    ],
    ids=["empty", "another file", "truncated", "one bit"],
)
def test_damaged_file_is_refused(damage, path):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="is damaged, or is not a GeoVariate model"):
        read_model_file(path, [ConstantPredictor])


@pytest.mark.parametrize("change", [{"version": 2}, {"kind": "future"}])
def test_newer_file_is_refused(change, path):
    replace_member(path, "model.json", lambda content: json.dumps(json.loads(content) | change))
    with pytest.raises(InputError, match=r"newer.*Update GeoVariate"):
        read_model_file(path, [ConstantPredictor])


def test_pickled_array_is_refused(path):
    pickled = BytesIO()
    np.save(pickled, np.array([{}], dtype=object), allow_pickle=True)
    replace_member(path, "0.npy", lambda _: pickled.getvalue())
    with pytest.raises(InputError, match="is damaged"):
        read_model_file(path, [ConstantPredictor])
