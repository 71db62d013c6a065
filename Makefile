PYTHON ?= python3
BIN := .venv/bin
FAULTS := processes outages asyncio rules state_machine

.PHONY: demo test faults lint bench

demo: .venv/base
	$(BIN)/onlinelin demo

test: .venv/test
	$(BIN)/pytest -n auto

# The fault tests at full length: 100 killed workers, 30 killed servers, thousands of lost replies.
faults: .venv/test
	ONLINELIN_LONG_TESTS=1 $(BIN)/pytest $(FAULTS:%=tests/stores/test_%.py)

bench: .venv/bench
	$(BIN)/python -m benchmarks

lint: .venv/test .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# Any other name is an extra in pyproject.toml.
.venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
