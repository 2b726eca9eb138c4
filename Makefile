PYTHON ?= python3
BIN := .venv/bin
INPUTS := requirements/pins.txt pyproject.toml

.PHONY: install demo test lint bench

install: .venv/installed-dev

demo: .venv/installed
	$(BIN)/minbert demo

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.speed

# The stamp files make an install run again only when the pins or pyproject.toml change.
.venv/installed: $(INPUTS)
	$(PYTHON) install.py
	touch $@

.venv/installed-%: $(INPUTS)
	$(PYTHON) install.py --extras $*
	touch $@ .venv/installed
