PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint coverage mutate test-windows test-cron test-package bench

demo: $(READY)
	@$(BIN)/python examples/demo/demo.py

test: $(READY)
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32

# Reads what the last `make test` measured, and fails under 95%.
coverage: $(READY)
	$(BIN)/coverage combine --quiet || test -f .coverage
	$(BIN)/coverage report

mutate: $(READY)
	$(BIN)/python tests/mutation/mutate.py

# Needs Wine and micromamba.
test-windows: $(READY)
	bash tests/e2e/wine.sh

# Needs root and cron. The machine's own crontabs are hidden from it.
test-cron: $(READY)
	bash tests/e2e/real_cron.sh

test-package: $(READY)
	bash tests/e2e/package.sh

# Needs GNU time and anacron.
bench: $(READY)
	$(BIN)/python -m tests.bench $(ROUNDS)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@
