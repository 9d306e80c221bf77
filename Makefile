PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# tests/conftest.py divides the tests between the two workers.
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder --durations 20
INSTALL ?= $(BIN)/python -m pip install --no-compile
# The Android builds need only the runtime. They use the full environment if it is there, and else make a light one.
LIGHT := $(if $(wildcard $(READY)),.venv,build/venv)
# pip compiles nothing here, so with this set, each of the tests' many processes would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint bench apk aar web lint-web lint-java android-tools

demo: $(READY)
	$(BIN)/python -m convert tcmh --int8
	$(BIN)/python -m runtime.simulate build/simulated-trip.npz
	$(BIN)/python -m runtime classify build/simulated-trip.npz --model build/tcmh-int8.tflite

test: lint
	$(PYTEST) -m "not system"

test-all: lint lint-web lint-java
	$(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m pytest benchmarks --benchmark-columns=median,min,rounds --benchmark-sort=name

apk aar: $(LIGHT)/.installed
	$(LIGHT)/bin/python -m android_demo.build_$@ $(if $(MODEL),--model "$(MODEL)")

web: $(LIGHT)/.installed
	$(LIGHT)/bin/python -m web.build $(if $(MODEL),--model "$(MODEL)")

# Robolectric needs a newer JDK for API 36 than Debian has. Without this, the tests skip that level.
android-tools: build/android/tools/bin/java
build/android/tools/bin/java:
	micromamba create --yes --quiet --prefix build/android/tools --channel conda-forge openjdk=25

lint-java: $(READY)
	$(BIN)/python -m android_demo.lint

lint-web:
	npm --prefix web install --silent
	npm --prefix web run --silent lint

build/venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv build/venv
	build/venv/bin/python -m pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
