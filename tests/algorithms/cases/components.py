from geovariate.tests.algorithms.cases import Case

CASES = [
    Case("pca", {"FIELDS": ["a", "b", "c"]}, geometry=None, result="PC1"),
    Case("multispati", {"FIELDS": ["y", "a", "b"], "ID_FIELD": "uid", "PERMUTATIONS": 99}, result="sPC1"),
]
