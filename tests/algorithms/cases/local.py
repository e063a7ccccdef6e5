"""Cases of the geographically weighted tools, for the tests of every tool."""

from geovariate.tests.algorithms.cases import Case

GAUSSIAN_PARAMETERS = {"DEPENDENT": "y", "EXPLANATORY": ["a", "b", "c"]}
POISSON_PARAMETERS = {"FAMILY": "poisson", "DEPENDENT": "count", "EXPOSURE": "expected", "EXPLANATORY": ["a"]}
LOGISTIC_PARAMETERS = {"FAMILY": "logistic", "DEPENDENT": "present", "EXPLANATORY": ["a"]}
GWPCA_EXEMPTIONS = {"test_field_names_do_not_change_results": "lead_PC1 holds the fields' names"}
PANEL_EXEMPTIONS = {"test_stacked_years_are_refused_with_a_filter": "each location is held out whole"}

CASES = [
    Case("gwr", GAUSSIAN_PARAMETERS, result="fitted", exempt=PANEL_EXEMPTIONS),
    Case("gwr", POISSON_PARAMETERS, geometry="polygon", result="fitted", variant="poisson", exempt=PANEL_EXEMPTIONS),
    Case("gwr", LOGISTIC_PARAMETERS, result="fitted", variant="logistic", exempt=PANEL_EXEMPTIONS),
    Case("mgwr", {"DEPENDENT": "y", "EXPLANATORY": ["a", "b"]}, result="fitted", exempt=PANEL_EXEMPTIONS),
    Case("svc", {"DEPENDENT": "y", "EXPLANATORY": ["a", "b"]}, result="fitted", exempt=PANEL_EXEMPTIONS),
    Case("gwpca", {"FIELDS": ["a", "b", "c"]}, result="PC1", exempt=GWPCA_EXEMPTIONS),
    Case("pcagwr", GAUSSIAN_PARAMETERS, geometry="polygon", result="fitted", exempt=PANEL_EXEMPTIONS),
]
