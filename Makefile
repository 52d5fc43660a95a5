PYTHON ?= python3
BIN := .venv/bin
# Compiling every module of torch ahead would double the time to install.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Modules are compiled as they are first imported instead, and that has to be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: benchmark test test-slow lint speed

benchmark: .venv/installed
	$(BIN)/salvo benchmark

test: lint
	$(BIN)/pytest --numprocesses 2 -m "not slow"

# The page's tests need chromium, chromedriver, firefox and geckodriver on the PATH.
test-slow: .venv/installed-tianshou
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

# Tianshou asks for a virtualenv that it never imports, and that needs an older filelock.
.venv/installed-tianshou: .venv/installed-dev-libraries
	$(INSTALL) --no-deps tianshou
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
