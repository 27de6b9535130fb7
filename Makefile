PYTHON ?= python3
BIN := .venv/bin
MINIMUM ?= .venv/minimum

# Tests start dozens of processes, which would each recompile the project without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test test-e2e test-minimum lint bench lock

run: .venv/run.installed
	$(BIN)/python manage.py serve $(ARGS)

demo: .venv/run.installed
	$(BIN)/python manage.py demo $(ARGS)

test: .venv/dev.installed
	$(BIN)/pytest -n 2 --dist loadfile -m "not e2e" $(ARGS)

# The tests that start servers, commands or a browser.
test-e2e: .venv/dev.installed
	$(BIN)/pytest -n 2 --dist loadfile -m e2e $(ARGS)

# Requires uv. Runs the suite with each dependency of the server and the client at its declared minimum.
# --no-config leaves out the lock's constraints.
test-minimum:
	uv venv --quiet --clear --seed --python $(PYTHON) $(MINIMUM)
	uv pip compile pyproject.toml client/pyproject.toml --quiet --no-config --all-extras --resolution lowest-direct \
		--python $(MINIMUM) -o $(MINIMUM)/minimum.txt
	uv pip install --quiet --no-config --python $(MINIMUM) -r $(MINIMUM)/minimum.txt --group dev
	$(MINIMUM)/bin/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

bench: .venv/dev.installed
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Requires uv. Keeps the pinned versions unless ARGS=--upgrade.
lock:
	uv pip compile $(LOCK) -o requirements/run.txt
	uv pip compile $(LOCK) --all-extras --group dev -c requirements/run.txt -o requirements/dev.txt
LOCK = pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate $(ARGS)

.venv/%.installed: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Agency needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
