PYTHON ?= python3
VENV ?= .venv
UV := .tools/bin/uv
BIN := $(VENV)/bin

.PHONY: install demo quick test lint bench

install: $(VENV)/installed

demo: install
	$(BIN)/judgewatch demo

quick: install
	$(BIN)/pytest -n 2 -m "not server and not slow"

test: install
	$(BIN)/pytest -n 2 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet "uv>=0.13,<0.14"

$(VENV)/installed: pyproject.toml uv.lock | $(UV)
	UV_PROJECT_ENVIRONMENT=$(VENV) $(UV) sync --quiet --frozen --python $(PYTHON)
	touch $@
