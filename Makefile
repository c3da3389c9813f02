PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

.PHONY: demo test test-services bench accuracy lint

demo: .venv/installed  ## Simulate a plant, run its jobs, and print the results
	$(BIN)/pumpflow demo

test: lint  ## Lint, types and tests
	$(PYTEST)

test-services: .venv/installed  ## The tests that need PostgreSQL and Chromium on the machine
	$(PYTEST) -m services

bench: .venv/installed  ## Every speed and memory figure, beside its peer; run nothing else meanwhile
	$(BIN)/python -m benchmarks $(ONLY)

accuracy: .venv/installed  ## The figures of docs/accuracy.md, from the cases in the folder CASES
	$(BIN)/python -m benchmarks.accuracy $(or $(CASES),$(error give a folder of cases, as in make accuracy CASES=cases))

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
