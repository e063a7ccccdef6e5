"""Reads the options of a variogram fit, and converts the fitted model to outputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ....core.geostats.anisotropy import ISOTROPIC, Anisotropy
from ....core.geostats.automatic import AutomaticFit, fit_automatic_model
from ....core.geostats.empirical import Binning
from ....core.geostats.models import DEFAULT_SHAPE, CovarianceModel, FixedParameters, VariogramModel
from ....core.geostats.survey import Survey
from ....core.geostats.variogram import VariogramResult, variogram
from ....core.progress import Progress
from ...framework.arguments import Arguments


@dataclass(frozen=True)
class FitOptions:
    """The arguments of a fit, validated before any data are read."""

    model: str
    method: str
    binning: Binning
    fixed: FixedParameters
    anisotropy: Anisotropy
    estimates_anisotropy: bool

    @property
    def is_automatic(self) -> bool:
        """Whether nothing restricts the model to one structure."""
        return self.model == "auto" and self.method != "wls" and self.fixed == FixedParameters()

    def fit_variogram(self, survey: Survey, progress: Progress) -> VariogramResult:
        """Fit one structure to `survey`, reporting to `progress`."""
        return variogram(
            survey, self.model, method=self.method, binning=self.binning, fixed=self.fixed, progress=progress
        )

    def fit_nested_model(self, survey: Survey, progress: Progress, *, selects_transform: bool) -> AutomaticFit:
        """Call `fit_automatic_model` with these options."""
        return fit_automatic_model(
            survey,
            selects_transform=selects_transform,
            estimates_anisotropy=self.estimates_anisotropy,
            restricted=self.method != "ml",
            progress=progress,
        )


def read_fit_options(arguments: Arguments, **fixed_values: float | None) -> FitOptions:
    """Read the shared parameters from `arguments`. `fixed_values` are further fields of `FixedParameters`."""
    binning = Binning(
        max_distance=arguments.get_optional_number("MAX_DISTANCE"),
        bin_count=arguments.get_integer("BINS"),
        estimator=arguments.get_choice("ESTIMATOR"),
        sample_size=arguments.get_integer("SAMPLE_SIZE"),
    )
    shape = arguments.get_number("SHAPE") if arguments.is_set("SHAPE") else DEFAULT_SHAPE
    ratio = arguments.get_optional_number("ANISOTROPY_RATIO")
    return FitOptions(
        model=arguments.get_choice("MODEL"),
        method=arguments.get_choice("METHOD"),
        binning=binning,
        fixed=FixedParameters(shape=shape, **fixed_values),
        anisotropy=ISOTROPIC if ratio is None else Anisotropy(arguments.get_number("ANISOTROPY_ANGLE"), ratio),
        estimates_anisotropy=ratio is None,
    )


def build_model_outputs(model: CovarianceModel) -> dict[str, Any]:
    """Return the scalar outputs that describe `model`. A nested one gives the range of its largest structure."""
    largest = max(model.structures, key=lambda structure: structure.partial_sill)
    return {
        "MODEL_USED": model.kind if isinstance(model, VariogramModel) else "nested",
        "NUGGET": model.nugget,
        "PARTIAL_SILL": model.partial_sill,
        "RANGE": largest.range,
        "SHAPE": largest.shape if largest.has_shape else None,
        "SILL": model.sill,
        "PHI": largest.phi,
        "PRACTICAL_RANGE": model.practical_range,
    }
