PYTHON ?= python3
BIN := .venv/bin
FUZZ_SECONDS ?= 600

.PHONY: demo test lint bench fuzz

demo: .venv/.installed
	$(BIN)/riskrace demo

test: .venv/.dev
	$(BIN)/riskrace compile
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(SUITES)

fuzz: .venv/.fuzz
	for target in readers loaders api; do $(BIN)/python -m tests.fuzz $$target $(FUZZ_SECONDS) || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	$(BIN)/python -m compileall -q src
	touch $@
