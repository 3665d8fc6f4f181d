PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed

# Only what is imported gets compiled, and that once: torch alone takes each process many seconds.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint

demo: $(INSTALLED)
	$(BIN)/mvoc demo

test: $(INSTALLED)
	$(BIN)/pytest -n 2 -m "not exhaustive"

test-all: $(INSTALLED)
	$(BIN)/pytest -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.dev $(BIN)/lint-imports

$(INSTALLED): setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	touch $@
