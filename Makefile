PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# Each worker has one core, on which further threads of numpy only spin.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(ONE_THREAD) $(BIN)/pytest -q -n 2 --dist worksteal
QUICK := tests/metrics/test_public.py tests/evaluation/test_values.py tests/contract/test_json.py tests/contract/test_python.py \
	tests/reading/test_layouts.py tests/reading/test_roles.py tests/reading/test_labels.py tests/report/test_exports.py \
	tests/applying/test_rule_file.py

.PHONY: run test thorough spark quick lowest lint format benchmarks screenshots constraints

run: .venv/.run
	$(BIN)/errdash $(ARGS)

test: .venv/.dev $(if $(shell command -v npm),node_modules/.package-lock.json)
	$(PYTEST) -m "not thorough" $(ARGS)

thorough: .venv/.dev node_modules/.package-lock.json
	$(PYTEST) $(ARGS)

spark: .venv/.spark
	ERRDASH_TEST_SPARK=1 $(BIN)/pytest -q tests/engines/test_parity.py -k spark $(ARGS)

quick: .venv/.dev
	$(PYTEST) $(QUICK) $(ARGS)

lowest: .venv/.lowest
	$(ONE_THREAD) .venv/lowest/bin/pytest -q $(QUICK) $(ARGS)

lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx eslint errdash/web
	npx stylelint "errdash/web/*.css"

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

benchmarks: .venv/.dev
	for name in startup metrics pipeline scaling engines buckets applying memory browser viewer server rounding coverage sampling guarantees learned weak_spots words neighbours clusters sets monitoring worse projects suspects true_figure verdicts; do $(BIN)/python -m benchmarks.$$name || exit 1; done

screenshots: .venv/.dev
	$(BIN)/python -m scripts.screenshots

# After upgrading packages in .venv and passing the tests.
constraints:
	{ echo "# The versions tested, on Python 3.11. Written by: make constraints"; \
	  $(BIN)/python -m pip list --format=freeze --exclude-editable | tr A-Z_ a-z- | sed -E ':a; s/^([^=.]*)\./\1-/; ta'; } > constraints.txt

.venv/.run: requirements.txt constraints.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "errdash needs Python 3.11 or later; try PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

.venv/.dev: .venv/.run
	$(INSTALL) --group dev
	touch $@

.venv/.spark: .venv/.dev
	$(INSTALL) --no-compile --group spark
	touch $@

# The oldest release series that requirements.txt allows, for each of its packages.
.venv/.lowest: requirements.txt
	$(PYTHON) -m venv .venv/lowest
	sed -E 's/>=([0-9.]+)/==\1.*/' requirements.txt > .venv/lowest/requirements.txt
	.venv/lowest/bin/python -m pip install --quiet --requirement .venv/lowest/requirements.txt pytest
	touch $@

node_modules/.package-lock.json: package.json
	npm install --no-package-lock --no-audit --no-fund --silent
	touch $@
