PYTHON ?= python3
BIN := .venv/bin
# Many tests wait for other processes, so there are more workers than cores.
WORKERS ?= 4
# The package alone, and the package with the tools that check it.
INSTALLED := .venv/.installed
READY := .venv/.ready
# These sweeps are slow, and have targets of their own.
CRASHES := tests/e2e/test_crashes.py tests/e2e/test_races.py tests/e2e/test_groups.py
AGREEMENT := tests/simulation/test_agreement.py
# These start the installed command, or the system's programs, again and again.
INSTALLED_TESTS := tests/e2e/test_installed.py tests/e2e/test_signals.py tests/doctor \
	tests/schedulers/test_install.py tests/conditions/test_isolation.py tests/test_examples.py
PYTEST := -m pytest -q -n $(WORKERS) --dist worksteal
SUITE := $(PYTEST) $(addprefix --ignore=,$(CRASHES) $(AGREEMENT))
# The fixtures of earlier releases, and the tests of files, locks, processes and schedulers.
PLATFORM_TESTS := tests/state tests/schedulers tests/conditions/test_files.py \
	tests/e2e/test_installed.py tests/runners/test_command.py tests/runners/test_environment.py

# The suite starts Python thousands of times, and should not compile the package for each.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint mutate bench test-crashes test-windows test-cron test-systemd test-agents
.PHONY: test-release test-simulate test-sources test-machines test-lowest test-package test-all
.PHONY: test-limits test-outages test-installed bench-speed bench-month

demo: $(INSTALLED)
	@$(BIN)/python examples/demo/demo.py

# With COVERAGE=1 it has the tests of test-installed too, and fails under 95% branch coverage.
test: $(READY)
ifdef COVERAGE
	$(BIN)/coverage erase
	$(BIN)/coverage run $(SUITE)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report
else
	$(BIN)/python $(SUITE) $(addprefix --ignore=,$(INSTALLED_TESTS))
endif

test-installed: $(READY)
	$(BIN)/python $(PYTEST) $(INSTALLED_TESTS)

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

# Needs Wine and micromamba. With PLATFORM_ONLY=1 it leaves out what is the same everywhere.
test-windows: $(READY)
	bash tests/e2e/wine.sh $(if $(PLATFORM_ONLY),$(PLATFORM_TESTS))

# Needs root and cron. The machine's own crontabs are hidden from it.
test-cron: $(READY)
	bash tests/e2e/real_cron.sh

# Needs root, systemd and cgroup v2. The user manager is one of its own.
test-systemd: $(READY)
	bash tests/e2e/real_systemd.sh

# Needs root, cron and npm. The agents get loopback alone, a stand-in model and a made-up key.
test-agents: $(READY)
	bash tests/agents/run.sh

# Needs root and npm. It records anew what the real agents print when they are refused.
test-outages: $(READY)
	OUTAGES=1 bash tests/agents/run.sh
	$(BIN)/python -m pytest -q tests/runners/test_refusals.py

# Needs the git history.
test-release: $(READY)
	$(BIN)/python -m pytest -q -n auto tests/release/against_release.py

# Linux only.
test-limits: $(READY)
	$(BIN)/python -m pytest -q -n auto tests/e2e/limits.py

test-simulate: $(READY)
	SEEDS=12 $(BIN)/python $(PYTEST) $(AGREEMENT)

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
	$(BIN)/uv pip install --quiet --python build/lowest aiosmtpd hypothesis pytest pytest-xdist
	build/lowest/bin/python $(SUITE)

test-package: $(READY)
	bash tests/e2e/package.sh

bench: bench-speed bench-month

# Needs GNU time and anacron.
bench-speed: $(READY)
	$(BIN)/python -m tests.bench.speed $(ROUNDS)

# Linux only. The test shows that leaving quiet ticks out does not change a month.
bench-month: $(READY)
	$(BIN)/python -m pytest -q tests/bench/every_tick.py
	$(BIN)/python -m tests.bench.month $(SEEDS)

# All that .ci/run leaves out, on Debian as root. A short benchmark shows that it runs.
test-all: $(READY)
	apt-get install -y -qq --no-install-recommends anacron dovecot-imapd gh munge \
		openssh-client openssh-server slurm-client slurmctld slurmd systemd time
	$(MAKE) test-limits test-simulate test-sources test-machines test-systemd test-lowest test-windows
	$(MAKE) mutate test-crashes test-release test-outages
	$(MAKE) bench ROUNDS=1 SEEDS=1

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(READY): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@
