PYTHON ?= python3
BIN := .venv/bin
# Many tests wait for other processes, so there are more workers than cores.
WORKERS ?= 4
# The package alone, and the package with the tools that check it.
INSTALLED := .venv/.installed
READY := .venv/.ready
# The sweep of crashes is slow, and has a target of its own.
CRASHES := tests/e2e/test_crashes.py
PYTEST := -m pytest -q -n $(WORKERS) --dist worksteal
SUITE := $(PYTEST) --ignore $(CRASHES)
# With QUICK=1, the suite's runs on Windows and on old libraries leave out the long sweeps.
CHOSEN := $(if $(QUICK),-m 'not sweep')

.PHONY: demo test lint mutate bench test-crashes test-windows test-cron test-systemd test-agents
.PHONY: test-release test-simulate test-sources test-machines test-lowest test-package

demo: $(INSTALLED)
	@$(BIN)/python examples/demo/demo.py

# With COVERAGE=1 it is slower, and fails under 95% branch coverage.
test: $(READY)
ifdef COVERAGE
	$(BIN)/coverage erase
	$(BIN)/coverage run $(SUITE)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report
else
	$(BIN)/python $(SUITE)
endif

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy --platform win32

mutate: $(READY)
	$(BIN)/python tests/mutation/mutate.py

test-crashes: $(READY)
	$(BIN)/python $(PYTEST) $(CRASHES)

# Needs Wine and micromamba.
test-windows: $(READY)
	bash tests/e2e/wine.sh $(CHOSEN)

# Needs root and cron. The machine's own crontabs are hidden from it.
test-cron: $(READY)
	bash tests/e2e/real_cron.sh

# Needs root, systemd and cgroup v2. The user manager is one of its own.
test-systemd: $(READY)
	bash tests/e2e/real_systemd.sh

# Needs root, cron and npm. The agents get loopback alone, a stand-in model and a made-up key.
test-agents: $(READY)
	bash tests/agents/run.sh

# Needs the git history.
test-release: $(READY)
	$(BIN)/python -m pytest -q -n auto tests/release/against_release.py

test-simulate: $(READY)
	SEEDS=12 $(BIN)/python $(PYTEST) tests/simulation/test_agreement.py

# Needs root, Dovecot, gh and micromamba.
test-sources: $(READY)
	bash tests/e2e/real_sources.sh

# Needs root, Slurm, MUNGE and OpenSSH.
test-machines: $(READY)
	bash tests/e2e/real_machines.sh

# The suite on the oldest releases that pyproject.toml allows.
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python build/lowest hypothesis pytest pytest-xdist
	build/lowest/bin/python $(SUITE) $(CHOSEN)

test-package: $(READY)
	bash tests/e2e/package.sh

# Needs GNU time and anacron.
bench: $(READY)
	$(BIN)/python -m tests.bench $(ROUNDS)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(READY): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@
