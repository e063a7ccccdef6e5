"""Parameters and outputs of the tool `pcagwr`."""

from __future__ import annotations

from typing import Any

from ..components.pca_parameters import define_loadings_output, define_pca_parameters
from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .kernel_parameters import define_bandwidth, define_criterion, define_kernel_parameters
from .regression_parameters import (
    FIT_STATISTIC_LABELS,
    VARIATION_OUTPUT_LABELS,
    define_inference,
    define_regression_inputs,
    define_regression_outputs,
)


class PcaGwrAlgorithm(Algorithm):
    NAME = "pcagwr"
    TITLE = "GWR on principal components (PCA-GWR)"
    GROUP = "local"
    TAGS = ("gwr", "pca", "collinearity", "correlated fields", "local regression", "aerosol", "log-ratio")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            *define_regression_inputs("Two or more numeric fields. They may be strongly, or even exactly, correlated."),
            params.define_choice(
                "REDUCTION",
                "Components",
                ("pca", "multispati"),
                "pca keeps the most variance. multispati favours combinations that form spatial patterns, among each "
                "feature's 8 nearest neighbours; they are named sPC1...",
                advanced=True,
            ),
            *define_pca_parameters(advanced=True),
            params.define_number(
                "MIN_CORRELATION",
                "Minimum correlation with the response",
                "Fields whose Pearson correlation is weaker, of either sign, are left out. 0 keeps all.",
                0.0,
                minimum=0,
                maximum=1,
                advanced=True,
            ),
            *define_kernel_parameters(advanced=True),
            define_bandwidth(),
            define_criterion(advanced=True),
            define_inference(),
            *define_regression_outputs(
                "As for GWR, with the scores (PC1...). Terms: Intercept and PC1... for the components; "
                "Intercept_fields and each field for the same model in the fields' own units."
            ),
            define_loadings_output(by_default=False),
        )
        self.add_number_outputs(N_COMPONENTS="Components kept", BANDWIDTH_USED="Bandwidth", **FIT_STATISTIC_LABELS)
        self.add_string_outputs(RESIDUAL_FIELD="Name of the residuals' field")
        self.add_number_outputs(**VARIATION_OUTPUT_LABELS)

    def load_execution(self) -> Execution:
        from .execution.pca_gwr import execute_pca_gwr

        return execute_pca_gwr
