"""Variable selection and prediction."""

from ..framework.base import Algorithm
from .neural_network import NeuralNetworkAlgorithm
from .select_variables import SelectVariablesAlgorithm

TOOLS: tuple[type[Algorithm], ...] = (SelectVariablesAlgorithm, NeuralNetworkAlgorithm)
