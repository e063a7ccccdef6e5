"""Variograms and kriging."""

from ..framework.base import Algorithm
from .fill_gaps import FillGapsAlgorithm
from .kriging import KrigingAlgorithm
from .variogram import VariogramAlgorithm

TOOLS: tuple[type[Algorithm], ...] = (VariogramAlgorithm, KrigingAlgorithm, FillGapsAlgorithm)
