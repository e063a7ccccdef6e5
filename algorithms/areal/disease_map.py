"""Parameters and outputs of the tool `diseasemap`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework import regression_parameters as regression
from ..framework.base import Algorithm, Execution
from .neighbour_parameters import define_input_layer, define_neighbour_parameters


class DiseaseMapAlgorithm(Algorithm):
    NAME = "diseasemap"
    TITLE = "Disease map (Bayesian relative risk)"
    GROUP = "areal"
    TAGS = ("bym2", "besag", "leroux", "car", "poisson", "smr", "rate smoothing", "small area", "epidemiology", "mcmc")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            define_input_layer(),
            params.define_field(
                "CASES",
                "Cases",
                "Counts of events, unless a table of strata has them. A suppressed count such as <10 is used as a "
                "range. Where the field is empty, the risk is predicted.",
                optional=True,
            ),
            params.define_field(
                "POPULATION", "Population", "The number at risk. Give this or the expected cases.", optional=True
            ),
            params.define_field("EXPECTED", "Or expected cases", "Such as from age-specific rates.", optional=True),
            regression.define_explanatory_fields("Possible risk factors."),
            params.define_choice(
                "MODEL",
                "Model",
                ("bym2", "leroux"),
                "bym2: a smooth effect plus an independent one. leroux: one effect, between smooth and independent.",
            ),
            *define_neighbour_parameters(),
            params.define_choice(
                "FAMILY",
                "Distribution of the counts",
                ("auto", "poisson", "binomial"),
                "binomial suits outcomes that each person has or not. auto takes it if over 5 % of the population are "
                "cases. poisson suits rare outcomes, and events that can recur.",
                advanced=True,
            ),
            params.define_choice(
                "TAILS",
                "Isolated hot spots",
                ("heavy", "normal"),
                "heavy lets a few areas differ sharply from their neighbours. normal is the published prior, as in "
                "INLA and CARBayes, which smooths such areas away.",
                advanced=True,
            ),
            params.define_number(
                "SUPPRESSED_BELOW",
                "Empty counts are suppressed below",
                "Cases that are empty, or text such as *, are then known to be fewer than this.",
                integer=True,
                minimum=2,
                advanced=True,
            ),
            *_define_strata_parameters(),
            regression.define_explanatory_rasters(advanced=True),
            regression.define_categorical_fields(),
            params.define_number(
                "THRESHOLD", "Relative risk threshold", "For p_excess.", 1.0, minimum=0, advanced=True
            ),
            params.define_number(
                "EFFECTIVE_DRAWS",
                "Target effective sample size",
                "For every parameter and risk. Four times as many halve the Monte Carlo error.",
                400,
                integer=True,
                minimum=100,
                advanced=True,
            ),
            params.define_number(
                "MAX_DRAWS",
                "Maximum number of draws",
                "Of all chains together. Sampling stops here even without convergence, and says so.",
                40_000,
                integer=True,
                minimum=16,
                advanced=True,
            ),
            params.define_number(
                "PRIOR_SD",
                "Prior standard deviation of coefficients",
                "In the fields' own units. Empty: 10 for the standardised fields, which is vague in any unit.",
                minimum=0,
                advanced=True,
            ),
            params.define_seed(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Relative risk",
                "The input with risk (posterior mean), risk_sd, its 95 % limits risk_lo and risk_hi, p_excess, "
                "verdict (high or low if both limits are beyond the threshold, else unclear), exp_cases, the raw ratio "
                "smr, the fitted cases, and ess (effective draws).",
            ),
            params.define_table_output(
                "COEFFICIENTS",
                "Coefficients",
                "A row per term of the log risk, and per hyperparameter: estimate and std_error (posterior mean and "
                "standard deviation), lower, median, upper, rhat and ess; and the rate or odds ratio "
                "per unit, with ratio_lo and ratio_hi.",
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(
            CONVERGED="1 if the chains converged, else 0",
            MAX_RHAT="Maximum R-hat",
            MIN_ESS="Minimum effective sample size",
            DRAWS="Draws",
            WAIC="Watanabe-Akaike criterion",
        )
        self.add_string_outputs(FAMILY_USED="The distribution of the counts")

    def load_execution(self) -> Execution:
        from .execution.disease_map import execute_disease_map

        return execute_disease_map


def _define_strata_parameters() -> list[params.Parameter]:
    table = params.define_source(
        "STRATA",
        "Or a table of strata",
        "For age and sex standardisation, in place of the cases and the population: a row per area and stratum. It "
        "needs the ID field.",
        params.TABLES,
        optional=True,
        advanced=True,
    )
    fields = (
        ("STRATA_AREA", "Area ID in the strata", "Empty: the field that is named like the ID field, or else area."),
        ("STRATA_FIELDS", "Fields that define a stratum", "Such as age group and sex. Empty: the field stratum."),
        ("STRATA_CASES", "Cases in the strata", "Empty: the field cases."),
        ("STRATA_POPULATION", "Population in the strata", "Empty: the field population."),
    )
    return [
        table,
        *(
            params.define_field(
                name, label, help_text, parent="STRATA", multiple=name == "STRATA_FIELDS", optional=True, advanced=True
            )
            for name, label, help_text in fields
        ),
    ]
