# Each target sets up what it needs: a virtual environment, the packages and, if there is none, PostgreSQL.
# ARGS is passed on, as in `make test ARGS='-k closed'`.

PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: help demo test test-systems lint bench bench-paper soak postgres
.NOTPARALLEL:

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/has-incdb $(if $(INCDB_URL),,postgres) ## mine a small shop, change its sales, see the rules move
	@$(VENV)/bin/incdb demo $(ARGS)

test: $(VENV)/has-extra-test $(if $(INCDB_TEST_URL),,postgres) ## run the tests
	$(RUN) -m pytest -n auto --maxprocesses 8 --dist worksteal -rsfE --ignore tests/systems $(ARGS)

test-systems: $(VENV)/has-extra-test $(VENV)/has-extra-systems postgres ## run the guides against django-oscar and Tryton
	$(RUN) -m pytest -n 2 --dist loadfile -rsfE tests/systems $(ARGS)

lint: $(VENV)/has-extra-lint $(VENV)/has-extra-dask $(VENV)/has-extra-bench ## run ruff, mypy and the import linter
	$(RUN) -m ruff check
	$(RUN) -m ruff format --check
	$(RUN) -m mypy
	$(VENV)/bin/lint-imports --no-cache

bench: $(VENV)/has-extra-bench postgres ## time incdb beside the best recompute
	$(RUN) -m benchmarks $(ARGS)

bench-paper: $(VENV)/has-extra-bench postgres ## reproduce the tables of Nguyen's paper
	$(RUN) -m benchmarks.paper $(ARGS)

soak: $(VENV)/has-extra-bench postgres ## sell while workers are killed and the server crashes
	$(RUN) -m tests.soak $(ARGS)

postgres: $(VENV)/has-incdb ## install PostgreSQL's programs if there are none
	@sh scripts/install-postgres.sh "$(VENV)"

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("incdb needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	@# Debian ships Python without the part that puts pip in a virtual environment.
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(AS_ROOT) sh -c 'apt-get -qq update && apt-get -qq install python3-venv'
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-incdb: pyproject.toml | $(VENV)/bin/pip
	$(RUN) -m pip install --quiet --editable .
	@touch $@

$(VENV)/has-extra-%: pyproject.toml | $(VENV)/bin/pip
	$(RUN) -m pip install --quiet --editable '.[$*]'
	@touch $(VENV)/has-incdb $@
