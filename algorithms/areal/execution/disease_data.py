"""Reads the counts and the explanatory variables of a disease map."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....core.areal.disease_counts import MIN_COMMON_RATE, compute_expected_counts, find_invalid_counts
from ....core.arrays import FloatArray
from ....core.errors import InputError, SeriousWarning
from ....core.formatting import format_count
from ....core.model.design import Design
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.predictors import RegressionData, read_regression_data
from .area_ids import AreaIds
from .areal_data import ArealData, NeighbourSource, build_areal_data
from .strata_reader import read_strata
from .suppressed_counts import compute_count_bounds, find_suppression_markers

MAX_EXPECTED_RATIO = 5  # expected cases that exceed the observed total by more are probably a population
# Keys among the rows' values, which no field can have, so that copies of a row are recognised by its counts.
COUNT_KEYS = ("\0min_cases", "\0max_cases", "\0population", "\0expected")


@dataclass(frozen=True, eq=False)
class DiseaseData:
    """The inputs of `disease_map` for n areas."""

    areas: ArealData
    label: str  # the name of the cases
    design: Design
    X: FloatArray
    min_cases: FloatArray  # (n,) NaN where unknown
    max_cases: FloatArray
    expected: FloatArray
    population: FloatArray | None  # None for the Poisson model
    has_own_reference: bool  # whether `expected` comes from the map's own rates


def read_disease_data(arguments: Arguments, reporter: Reporter) -> DiseaseData:
    """Read the counts that `arguments` name, choose the FAMILY and build the graph, reporting to `reporter`.

    Raises:
        InputError: If the combination of parameters or a count is invalid.
    """
    cases_field = arguments.get_field("CASES")
    exposure_field = _get_exposure_field(arguments)
    if cases_field and cases_field == exposure_field:
        raise InputError(f'"{cases_field}" is both CASES and another input field. Use it only as CASES.')
    source = NeighbourSource.from_arguments(arguments)
    markers = find_suppression_markers(arguments, cases_field) if cases_field else {}
    data = read_regression_data(
        arguments,
        reporter,
        response_parameter="CASES",
        auxiliary_fields={"exposure": exposure_field},
        allow_no_predictors=True,
        allow_missing_response=True,
        label_fields=[*source.label_fields, cases_field] if markers else source.label_fields,
        missing_tokens=markers,
        remote="keep",
    )
    ids = AreaIds.from_features(data.features, source.id_field)
    if cases_field:
        texts = data.features.labels[cases_field] if markers else None
        bounds = compute_count_bounds(data.y, texts, markers, arguments.get_optional_integer("SUPPRESSED_BELOW"))
        exposure = data.auxiliary["exposure"]
        for message, is_invalid in find_invalid_counts(data.y, exposure).items():
            if is_invalid.any():
                raise InputError(
                    f'{message}. Correct "{cases_field}" or "{exposure_field}" at {ids.format_rows(is_invalid)}.'
                )
        # An area with nobody at risk has no cases, whatever its marker says.
        columns = [bounds[0] * (exposure > 0), bounds[1] * (exposure > 0), exposure, exposure]
    else:
        cases, population, expected = read_strata(arguments, reporter, ids)
        columns = [cases, cases, population, expected]
    features = replace(data.features, values={**data.features.values, **dict(zip(COUNT_KEYS, columns, strict=True))})
    areas = build_areal_data(arguments, reporter, features, source, progress_fraction=0.05)
    return _aggregate_rows(arguments, reporter, data, areas)


def _get_exposure_field(arguments: Arguments) -> str:
    """Return the field of EXPECTED or of POPULATION, exactly one of which must be set; or "" with STRATA."""
    labels = f"{arguments.format_label('POPULATION')} and {arguments.format_label('EXPECTED')}"
    if arguments.is_set("STRATA"):
        if any(map(arguments.is_set, ("CASES", "POPULATION", "EXPECTED"))):
            raise InputError("STRATA supplies all counts. Leave CASES, POPULATION and EXPECTED empty, or omit STRATA.")
        return ""
    if not arguments.is_set("CASES"):
        raise InputError(f"Give {arguments.format_label('CASES')}, or else {arguments.format_label('STRATA')}.")
    if arguments.is_set("EXPECTED") == arguments.is_set("POPULATION"):
        raise InputError(f"Give one of {labels}, and not both.")
    return arguments.get_field("EXPECTED") or arguments.get_field("POPULATION")


def _aggregate_rows(arguments: Arguments, reporter: Reporter, data: RegressionData, areas: ArealData) -> DiseaseData:
    rows = areas.rows
    row_counts = rows.features.get_matrix(COUNT_KEYS)
    is_informative = rows.find_informative_rows(np.isfinite(row_counts[:, 0]))
    min_cases, max_cases, population, expected = rows.compute_sums(np.where(is_informative[:, None], row_counts, 0.0)).T
    if censored_count := int(np.sum(max_cases > min_cases)):
        reporter.log_info(f"The count is suppressed in {format_count(censored_count, 'area')}, and enters as a range.")
    central_cases = (min_cases + max_cases) / 2
    is_observed = np.isfinite(min_cases)
    has_population = not arguments.is_set("EXPECTED")
    if arguments.is_set("POPULATION"):
        expected = compute_expected_counts(central_cases, population)
    elif not has_population and 0 < MAX_EXPECTED_RATIO * central_cases[is_observed].sum() < expected[is_observed].sum():
        message = (
            f'"{arguments.get_field("EXPECTED")}" far exceeds the cases. If it is a population, give it as POPULATION.'
        )
        reporter.warn(SeriousWarning(message))

    family = arguments.get_choice("FAMILY")
    if family == "binomial" and not has_population:
        raise InputError("FAMILY=binomial needs the number at risk. Give POPULATION or STRATA in place of EXPECTED.")
    is_common = min_cases[is_observed].sum() > MIN_COMMON_RATE * population[is_observed].sum()
    is_binomial = family == "binomial" or (family == "auto" and has_population and is_common)
    is_excessive = min_cases > population
    if has_population and family != "poisson" and is_excessive.any():
        message = (
            f"The cases exceed the population at {areas.ids.format_rows(is_excessive)}. Correct the values or, if "
            "events can recur or the population is not a number of people, set FAMILY to poisson."
        )
        if is_binomial:
            raise InputError(message)
        reporter.warn(message)
    return DiseaseData(
        areas=areas,
        label=data.response or "the cases",
        design=data.design,
        X=rows.compute_means(data.X[rows.find_rows(data.features)], is_informative.astype(float)),
        min_cases=min_cases,
        max_cases=max_cases,
        expected=expected,
        population=population if is_binomial else None,
        has_own_reference=has_population,
    )
