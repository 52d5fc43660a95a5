PYTHON ?= python3
BIN := .venv/bin
# Compiling every module of torch ahead would double the time to install.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt

.PHONY: benchmark test test-slow lint speed

benchmark: .venv/installed
	$(BIN)/salvo benchmark

test: lint
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: .venv/installed-bench
	$(BIN)/python -m benchmarks.speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
