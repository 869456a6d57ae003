PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt -e

.PHONY: demo test test-all test-live lint bench findings reference

demo: .venv/installed
	$(BIN)/hiresim compare overview

PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

# Talks to a real model server, so it needs `ollama` on the PATH.
test-live: .venv/installed-dev
	$(BIN)/python -m pytest -s tests/live/ollama.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.run

findings: .venv/installed-dev
	$(BIN)/python -m docs.tools.findings

reference: .venv/installed
	$(BIN)/python -m docs.tools.reference

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev]"
	@touch $@ .venv/installed
