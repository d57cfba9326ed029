PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
DATA ?= ../shared/data
BENCHMARKS ?= images images_accuracy load retraining tickets tickets_speed text topics suppliers \
	tables scoring clusters_and_outliers series drift small_calls interfaces

BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

.PHONY: run test test-all test-reference faults fuzz check bench image generated lock

run: .venv/.run  ## Start the server
	@$(BIN)/sfumato serve --host $(HOST) --port $(PORT)

test: .venv/.dev  ## The tests that need only Python
	$(PYTEST)

test-all: .venv/.dev  ## Those, and the ones that need Chromium, npm, SeaweedFS or PostgreSQL
	$(PYTEST) -m 'not reference'

faults: .venv/.dev  ## The fault tests at full size; FAULTS=overload picks by name
	$(BIN)/pytest tests/faults --full -m external -k '$(FAULTS)' --timeout 3600 -s -v $(OPTIONS)

fuzz: .venv/.dev  ## Fuzz the readers for a minute each, under a memory and time cap
	$(BIN)/python -m tests.fuzzing

test-reference: .venv/.dev .venv-reference/.ready  ## Compare each float graph with transformers
	REFERENCE_PYTHON=.venv-reference/bin/python $(BIN)/pytest -m reference

check: .venv/.dev  ## Lint, format, types and import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev  ## Measure beside the peers; BENCHMARKS=images picks one
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name --data $(DATA) || exit; done

image:  ## Build and try the CPU container image, without a Docker engine
	deploy/build-image.sh

generated: .venv/.dev  ## Write openapi/openapi.json and docs/settings.md again
	$(BIN)/python -m tests.generated

lock:  ## Pin the newest releases that pyproject.toml allows; needs uv
	uv pip compile --quiet --universal --python-version 3.11 --fork-strategy fewest \
		--no-header --no-annotate pyproject.toml --group dev -o requirements.lock

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sfumato needs Python 3.11 or newer; set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing Sfumato's dependencies into .venv"
	@$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/.dev: .venv/.run
	$(BIN)/pip install --quiet --requirement requirements.lock
	@touch $@

.venv-reference/.ready:
	$(PYTHON) -m venv .venv-reference
	.venv-reference/bin/pip install --quiet torch==2.13.0 transformers pillow
	@touch $@
