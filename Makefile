# Each target creates its environment on first use. TESTS selects test paths, ONLY benchmark cases.
RUN := python3 scripts/environment.py
PYTEST := -m pytest -q -n 2

.PHONY: demo test test-core test-debian coverage lint format docs translations calibrate bench package

demo:
	@$(RUN) python -m geovariate.scripts.demo build/demo

test: lint
	$(RUN) python $(PYTEST) $(TESTS)

# geovariate.core, the charts and the Qt6 widgets without QGIS, on the latest Python and libraries.
test-core:
	$(RUN) --file .ci/core-environment.yml python $(PYTEST) $(or $(TESTS),tests/core tests/ui)

# QGIS 3.40 from Debian 13's packages. Needs root and debootstrap.
test-debian:
	scripts/debian.sh python3 $(PYTEST) $(TESTS)

coverage:
	$(RUN) python $(PYTEST) --cov --cov-report=term --cov-report=html:build/coverage $(TESTS)

lint:
	$(RUN) sh -c 'ruff check . && ruff format --check . && mypy -p geovariate'

format:
	$(RUN) sh -c 'ruff format -q . && ruff check -q --fix . && ruff format -q .'

docs:
	$(RUN) python -m geovariate.processing_provider.reference
	$(RUN) python -m geovariate.scripts.api_reference

translations:
	$(RUN) python -m geovariate.scripts.translations build/geovariate.ts

calibrate:
	$(RUN) python -m geovariate.benchmarks.calibration $(ONLY)

bench:
	$(RUN) python -m geovariate.benchmarks $(ONLY)

package:
	@python3 scripts/package.py dist
