PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# The tests start many processes, which would each compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick lint docs reference

demo: .venv/base
	$(BIN)/xgait demo

test: .venv/all
	$(BIN)/pytest --numprocesses auto --dist loadgroup

test-quick: .venv/all
	$(BIN)/pytest --numprocesses auto --dist loadgroup tests/unit

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/all
	$(BIN)/mkdocs build

reference: .venv/all
	$(BIN)/python docs/tools/reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[audio]"
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[audio,camera,radio,vision,train,cluster,dev]"
	touch $@
