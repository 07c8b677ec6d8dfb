# Needs Python 3.11 or later and Rust. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode
SOURCES := pyproject.toml Cargo.lock $(shell find rust -type f)

.PHONY: demo test test-lowest lint docs

demo: .venv/base
	$(BIN)/hierseg segment python/hierseg/samples/coffee.png -o out

test: .venv/all
	$(BIN)/python -m pytest

# The tests that lean most on other libraries, with the lowest versions that pyproject.toml allows.
test-lowest: .venv/all
	.ci/lowest $(BIN)

lint: .venv/all
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --quiet --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest hierseg._core --mypy-config-file pyproject.toml

docs: .venv/all
	$(BIN)/mkdocs build --strict --quiet

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/base: $(SOURCES) | $(BIN)/uv
	$(INSTALL) --reinstall-package hierseg --editable .
	touch $@

.venv/all: $(SOURCES) | $(BIN)/uv
	$(INSTALL:--compile-bytecode=) --reinstall-package hierseg --editable . \
		--requirements pyproject.toml --all-extras --group test --group lint --group docs
	touch $@
