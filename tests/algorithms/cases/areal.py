from geovariate.tests.algorithms.cases import Case

MORAN_PARAMETERS = {"FIELD": "y", "PERMUTATIONS": 99, "LOCAL_PERMUTATIONS": 499}
REGRESSION_PARAMETERS = {"DEPENDENT": "y", "EXPLANATORY": ["a", "b"]}
DISEASE_PARAMETERS = {"CASES": "count", "EXPECTED": "expected", "EXPLANATORY": ["a"], "MAX_DRAWS": 16}

CASES = [
    Case("neighbours", {"ID_FIELD": "uid"}, geometry="polygon", result="neighbours", tables=("LINKS",)),
    Case("moran", MORAN_PARAMETERS, result="local_i"),
    Case("hotspots", {"FIELD": "y", "PERMUTATIONS": 499}, geometry="polygon", result="gi_z"),
    Case("carmatrix", {"ID_FIELD": "uid"}, geometry="polygon", result="marg_var", tables=("MATRIX",)),
    Case("arealregression", REGRESSION_PARAMETERS, geometry="polygon", result="fitted", tables=("COEFFICIENTS",)),
    Case("diseasemap", DISEASE_PARAMETERS, geometry="polygon", result="risk", tables=("COEFFICIENTS",)),
]
