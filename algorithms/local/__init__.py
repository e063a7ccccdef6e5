"""Local regression."""

from ..framework.base import Algorithm
from .gwpca import GwpcaAlgorithm
from .gwr import GwrAlgorithm
from .mgwr import MgwrAlgorithm
from .pca_gwr import PcaGwrAlgorithm
from .svc import SvcAlgorithm

TOOLS: tuple[type[Algorithm], ...] = (SvcAlgorithm, GwrAlgorithm, MgwrAlgorithm, PcaGwrAlgorithm, GwpcaAlgorithm)
