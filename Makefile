PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ifeq ($(OS),Windows_NT)
PYTHON := python
BIN := $(VENV)/Scripts
endif

export UV_COMPILE_BYTECODE ?= 1
PYTEST = $(BIN)/python -m pytest $(ARGS)
USUAL := not slow and not team

.PHONY: setup demo test test-slow test-postgres test-team has-postgres lint bench promises

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "First Try needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	@if command -v uv >/dev/null 2>&1; then \
		uv venv --quiet --allow-existing --python $(PYTHON) $(VENV) && \
		uv pip install --quiet --python $(VENV) -c constraints.txt -e '.[dev]'; \
	else \
		echo "Installing into $(VENV) with pip. This takes a minute or two, once." >&2 && \
		$(PYTHON) -m venv $(VENV) && \
		$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'; \
	fi
	@touch $@

demo: setup
	$(BIN)/firsttry demo $(if $(PORT),--port $(PORT))

test: setup
	$(PYTEST) -n 2 -m '$(USUAL)'

# The first part gives the machine addresses, which makes Chromium drop the requests of tests.
# It mostly waits for containers, so it has a process more. Some tests take minutes, so a
# process that has finished its share takes over from the others.
test-slow: setup
	$(PYTEST) -n 3 --dist worksteal -m 'slow and not browser'
	$(PYTEST) -n 2 --dist worksteal -m 'slow and browser'

# These two need a database in FIRSTTRY_TEST_DATABASE_URL, and the second Redis and nginx too.
test-postgres: setup has-postgres
	$(PYTEST) -m '$(USUAL) and database and not browser and not engine'

test-team: setup has-postgres
	$(PYTEST) -m team

has-postgres:
	$(if $(FIRSTTRY_TEST_DATABASE_URL),,$(error Name a PostgreSQL database in FIRSTTRY_TEST_DATABASE_URL))

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: setup
	$(BIN)/python -m pytest -m benchmark -p no:randomly $(wildcard tests/performance/*.py)

# Records this version's interface, database and bundle. See docs/contributor.md.
promises: setup
	$(BIN)/python -m pytest -q tests/promises/record.py
