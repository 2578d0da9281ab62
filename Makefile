PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
LOWEST_VENV := .venv/lowest
BENCHMARK_VENV := .cache/benchmark
PACKAGES := alarmbus alarmcast alarmsources fdep miner monitor
LOWEST_TESTS := tests/alarmbus/test_service.py tests/alarmbus/redis \
	tests/alarmsources/files/test_formats.py tests/fdep/commands/test_inspect.py tests/fdep/console/test_api.py \
	tests/monitor/matcher/test_warnings.py

.PHONY: demo test test-lowest check servers benchmark

demo: $(INSTALLED)  ## A simulated plant in the operator's console; no servers
	$(BIN)/fdep demo

test: $(INSTALLED)  ## The whole suite, on real Kafka, Redis and Chromium
	$(BIN)/pytest

# Collecting the doctests imports every module. The files after them put each library to work.
test-lowest: $(LOWEST_VENV)/.installed  ## A quick part of the suite, on the oldest libraries that are allowed
	NUMBA_CACHE_DIR=$(LOWEST_VENV)/numba $(LOWEST_VENV)/bin/pytest -p no:cacheprovider $(PACKAGES) $(LOWEST_TESTS)

check: $(INSTALLED)  ## Style, types, and which package may import which
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers: $(INSTALLED)  ## Kafka and Redis on their usual loopback ports, until interrupted
	$(BIN)/python -m tests.support.servers

benchmark: $(BENCHMARK_VENV)/.installed  ## Beside the peers; ONLY="mining monitor" picks parts
	$(BENCHMARK_VENV)/bin/python -m tests.benchmarks $(ONLY)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv || { echo 'On Debian, this installs what is missing: sudo sh .ci/install'; exit 1; }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m fdep.compile
	touch $@

$(LOWEST_VENV)/.installed: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST_VENV)
	$(BIN)/uv pip install --quiet --python $(LOWEST_VENV) --resolution lowest-direct --editable '.[opcua,sql]'
	$(BIN)/uv pip freeze --quiet --python $(LOWEST_VENV) --exclude-editable > $(LOWEST_VENV)/constraints.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST_VENV) -c $(LOWEST_VENV)/constraints.txt --editable '.[dev]'
	touch $@

# The peers pin libraries of their own, so they get their own environment.
$(BENCHMARK_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(BENCHMARK_VENV)
	$(BENCHMARK_VENV)/bin/pip install --quiet --editable '.[dev,peers]'
	$(BENCHMARK_VENV)/bin/python -m compileall -q $(PACKAGES)
	$(BENCHMARK_VENV)/bin/python -m fdep.compile
	touch $@
