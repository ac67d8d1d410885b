PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export BENCH_PEERS ?= build/bench/peers
export PATH := $(BIN):$(PATH)

.PHONY: run test test-slow lint bench fuzz dist clean

run: $(VENV)/.has-test
	$(BIN)/matrixopt -mcpu=native examples/multiply.ll

test: $(VENV)/.has-test
	$(BIN)/lit -sv test
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: $(VENV)/.has-test
	$(BIN)/pytest -q -n auto -m slow

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Start-up is timed too, so compile the package as an installation would. Try ARGS=--help.
bench: $(VENV)/.has-bench | $(BENCH_PEERS)
	$(BIN)/python -m compileall -q matrixopt
	$(BIN)/python -m bench $(ARGS)

fuzz: $(VENV)/.has-test
	$(BIN)/pytest -q --hypothesis-profile=long test/test_programs_property.py

dist: $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

clean:
	rm -rf build dist *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Without micromamba, the benchmark warns and runs against the other peers.
$(BENCH_PEERS):
	-micromamba create --yes --quiet --prefix $(abspath $@) --channel conda-forge 'eigen>=5' libblasfeo

# One stamp for each group of optional dependencies in pyproject.toml.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
