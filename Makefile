PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder
EVERYDAY := not cluster and not conda and not install and not variants

.PHONY: micro demo models docs setup ui lint test test-all test-cluster test-conda test-install test-variants bench

micro demo: setup
	$(BIN)/snakemake results/$@/gate.json results/$@/dream.html

models: setup
	$(BIN)/python -m daydream.cli.shipping $(ARGS)

docs: setup
	$(BIN)/python -m daydream.results.reference > docs/result-keys.md
	$(BIN)/python -m daydream.settings.reference

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Daydream needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

ui: setup
	$(BIN)/daydream ui

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check workflow
	$(BIN)/snakemake --lint

# The tests start hundreds of processes, and each would compile the package again where Python writes no cache.
test: lint
	$(BIN)/python -m compileall -q src
	$(PYTEST) --numprocesses 2 -m "not slow and $(EVERYDAY)"

test-all: test
	$(PYTEST) --numprocesses 2 -m "slow and $(EVERYDAY)"

test-cluster: setup
	$(BIN)/pytest -m cluster

test-conda: setup
	$(BIN)/pytest -m conda

test-install: setup
	$(BIN)/pytest -m install

test-variants: setup
	$(BIN)/pytest -m variants --numprocesses auto

bench: setup
	$(BIN)/python -m benchmarks
