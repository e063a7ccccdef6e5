"""Neighbours and areal data."""

from ..framework.base import Algorithm
from .car_matrix import CarMatrixAlgorithm
from .disease_map import DiseaseMapAlgorithm
from .hot_spots import HotSpotsAlgorithm
from .moran import MoranAlgorithm
from .neighbours import NeighboursAlgorithm
from .regression import ArealRegressionAlgorithm

TOOLS: tuple[type[Algorithm], ...] = (
    NeighboursAlgorithm,
    CarMatrixAlgorithm,
    MoranAlgorithm,
    HotSpotsAlgorithm,
    ArealRegressionAlgorithm,
    DiseaseMapAlgorithm,
)
