from geovariate.tests.algorithms.cases import Case

SHARED_PARAMETERS = {"DEPENDENT": "y", "EXPLANATORY": ["a", "b", "c"], "COUNT": 2}

CASES = [
    Case(
        "selectvariables",
        SHARED_PARAMETERS | {"SHUFFLES": 50},
        extends=None,
        tables=("OUTPUT",),
        exempt={"test_lines_and_plain_tables_are_refused": "the tool accepts any layer or table"},
    ),
    Case("neuralnetwork", SHARED_PARAMETERS | {"FOLDS": 3}, result="predicted"),
]
