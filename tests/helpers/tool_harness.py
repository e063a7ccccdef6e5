"""Run one `Case` on variations of the standard layer, and compare the results."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest
from qgis.core import Qgis, QgsApplication

from geovariate.tests.algorithms.cases import load_cases, make_standard_data
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.reference_data import assert_close


def parametrize_cases(condition=lambda case: True):
    """Parametrize a test's `harness` argument with each case that meets `condition` and is not exempt."""

    def decorate_test(test):
        cases = [case for case in load_cases() if condition(case) and test.__name__ not in case.exempt]
        harnesses = [ToolHarness(case) for case in cases]
        return pytest.mark.parametrize("harness", harnesses, ids=map(str, cases))(test)

    return decorate_test


def reads_layer(case):
    return case.inputs is None


def reads_fields(case):
    return reads_layer(case) and bool(case.fields)


def reads_geometry(case):
    return reads_layer(case) and case.geometry is not None


def extends_layer(case):
    return reads_layer(case) and case.extends is not None


class ToolHarness:
    """A `case`, with the `columns` and `geometries` of its standard layer."""

    def __init__(self, case):
        self.case = case
        self.columns, self.geometries = make_standard_data(case.geometry)

    @property
    def destinations(self):
        algorithm = QgsApplication.processingRegistry().algorithmById(f"geovariate:{self.case.tool}")
        return algorithm.destinationParameterDefinitions()

    @cached_property
    def baseline_results(self):
        """The results on the unmodified standard layer."""
        return self.compute_results(self.make_layer())

    def make_layer(self, columns=None, geometries=None, rows=slice(None), **options):
        """Return `rows` of the standard layer, with `columns` and `geometries` replaced."""
        all_columns = self.columns | (columns or {})
        if geometries is None:
            geometries = self.geometries
        selected_columns = {name: np.asarray(values, dtype=object)[rows] for name, values in all_columns.items()}
        return make_layer(selected_columns, np.asarray(geometries, dtype=object)[rows], **options)

    def rename_fields(self, new_names):
        """Return a harness whose columns and parameters use `new_names`, a mapping from the standard names."""

        def rename_value(value):
            if isinstance(value, list):
                return [rename_value(item) for item in value]
            return new_names.get(value, value)

        parameters = {name: rename_value(value) for name, value in self.case.parameters.items()}
        renamed = ToolHarness(replace(self.case, parameters=parameters))
        renamed.columns = {new_names.get(name, name): values for name, values in self.columns.items()}
        return renamed

    def build_parameters(self, layer, **overrides):
        """Return the case's parameters with `layer` as INPUT and temporary outputs."""
        optional_flag = Qgis.ProcessingParameterFlag.Optional
        required_names = [output.name() for output in self.destinations if not output.flags() & optional_flag]
        outputs = dict.fromkeys(filter(None, [*required_names, self.case.extends, *self.case.tables]), TEMPORARY)
        inputs = {} if layer is None else {"INPUT": layer}
        return inputs | self.case.parameters | outputs | overrides

    def build_file_parameters(self, directory):
        """Return the case's parameters with the inputs in `directory` and every output in `directory`/out."""
        output_directory = directory / "out"
        output_directory.mkdir(exist_ok=True)
        if self.case.inputs:
            inputs = self.case.inputs(directory)
        else:
            inputs = {"INPUT": self.make_layer(path=directory / "in.gpkg")}
        outputs = {
            output.name(): str(output_directory / f"{output.name().lower()}.{output.defaultFileExtension()}")
            for output in self.destinations
        }
        if "EXPLANATORY_RASTERS" not in self.case.parameters | inputs:
            outputs.pop("PREDICTION_RASTER", None)
        return self.case.parameters | inputs | outputs

    def run_tool(self, layer, feedback=None, **overrides):
        return run_tool(self.case.tool, feedback, **self.build_parameters(layer, **overrides))

    def compute_results(self, layer, feedback=None, **overrides):
        """Return the numeric outputs, the added columns in uid order, and the other tables' numeric columns."""
        outputs = self.run_tool(layer, feedback, **overrides)
        results = {name: value for name, value in outputs.items() if isinstance(value, (int, float))}
        if self.case.extends:
            input_names = {*self.columns, "fid", "WKT"}
            columns = read_columns(outputs[self.case.extends], order_by="uid")
            results |= {name: values for name, values in columns.items() if name not in input_names}
        for table in self.case.tables:
            columns = read_columns(outputs[table])
            results |= {(table, name): values for name, values in columns.items() if values.dtype == float}
        return results

    def assert_same_results(self, actual, expected=None, *, check_names=True):
        """Assert that `actual` equals `expected` (default: `baseline_results`) within the case's tolerance."""
        if expected is None:
            expected = self.baseline_results
        assert expected
        if check_names:
            assert list(actual) == list(expected)
        for (name, expected_values), actual_values in zip(expected.items(), actual.values(), strict=True):
            if np.asarray(expected_values).dtype == object:
                assert list(actual_values) == list(expected_values), name
            else:
                assert_close(actual_values, expected_values, self.case.tolerance, str(name))
