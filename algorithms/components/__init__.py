"""Principal components."""

from ..framework.base import Algorithm
from .multispati import MultispatiAlgorithm
from .pca import PcaAlgorithm
from .pcr_forecast import PcrForecastAlgorithm
from .raster_pca import RasterPcaAlgorithm
from .raster_spatial_pca import RasterSpatialPcaAlgorithm
from .spatial_pca import SpatialPcaAlgorithm

TOOLS: tuple[type[Algorithm], ...] = (
    PcaAlgorithm,
    RasterPcaAlgorithm,
    MultispatiAlgorithm,
    SpatialPcaAlgorithm,
    RasterSpatialPcaAlgorithm,
    PcrForecastAlgorithm,
)
