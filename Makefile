PYTHON ?= python3
BIN := .venv/bin

.PHONY: fuzz demo test lint

demo: .venv/.installed
	$(BIN)/riskrace demo

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

FUZZ_SECONDS ?= 600

fuzz: .venv/.fuzz
	for target in readers loaders api; do $(BIN)/python -m tests.fuzz $$target $(FUZZ_SECONDS) || exit; done

bench: .venv/.dev .venv/.bench
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
