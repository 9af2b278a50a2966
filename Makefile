PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo docs browser test

# pip compiles what it installs, but not an editable project, and Python may be told to keep no bytecode of its own.
install: .venv/installed
	$(BIN)/python -m compileall -q src

# torch goes first and alone, so that a CPU build offered to pip is the one that stays.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/feint demo

docs: install
	$(BIN)/python scripts/build_reference.py
	$(BIN)/mkdocs build --strict

# The report's tests drive Chromium: the one on the PATH, or else Debian's, or else Playwright's own.
browser: install
	command -v chromium || (apt-get update -qq && apt-get install -qq chromium) || $(BIN)/playwright install chromium

test: browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist worksteal
