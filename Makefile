PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 4 -q --dist worksteal

# With it, every process would compile the whole source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test test-slow bench lint pin schemas picture sandbox

demo: .venv/installed sandbox
	@$(BIN)/zerowright demo $(ARGS)

serve: .venv/installed sandbox
	$(BIN)/zerowright serve $(ARGS)

test: .venv/installed-dev sandbox
	$(PYTEST) -m "not slow" tests/unit tests/contract tests/scenarios $(ARGS)

test-slow: .venv/installed-dev sandbox
	$(PYTEST) -m slow tests/contract tests/scenarios $(ARGS)

bench: .venv/installed sandbox
	@$(BIN)/python tests/bench/speed.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pin: $(BIN)/uv
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml -o deploy/requirements.txt
	$(BIN)/uv pip compile -q --universal --no-header --no-annotate pyproject.toml --extra dev \
		-c deploy/requirements.txt -o deploy/requirements-dev.txt

schemas: .venv/installed
	$(BIN)/python scripts/write-reference .

picture: .venv/installed-dev sandbox
	$(BIN)/python scripts/take-picture docs/run.png

sandbox:
	@command -v bwrap >/dev/null || scripts/install-package bubblewrap

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-package python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

INSTALL = $(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python

.venv/installed: pyproject.toml deploy/requirements.txt | $(BIN)/uv
	$(INSTALL) -r deploy/requirements.txt -e .
	@touch $@

.venv/installed-dev: .venv/installed deploy/requirements-dev.txt
	$(INSTALL) -r deploy/requirements-dev.txt
	@touch $@
