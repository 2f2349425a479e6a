PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find core -type f)
DEMO := build/demo

.PHONY: demo test bench bench-slow sanitize fuzz neon korean-model clean

demo: $(VENV)/.installed
	mkdir -p $(DEMO)
	$(BIN)/lexarray vectorize examples/reviews.csv --text text --label label -o $(DEMO)/reviews.npz
	$(BIN)/lexarray train examples/reviews.csv --text text --label label -o $(DEMO)/reviews.lexarray
	$(BIN)/lexarray predict $(DEMO)/reviews.lexarray "A wonderful, moving story" "너무 지루하고 실망했어요"

test: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(SUITES)

bench-slow: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks vectors neural many_classes korean_vectors

sanitize: $(VENV)/.installed-test
	BIN=$(BIN) tools/sanitize.sh

fuzz: $(VENV)/.installed-fuzz
	BIN=$(BIN) tools/fuzz.sh $(TARGETS)

neon:
	tools/neon.sh

korean-model: $(VENV)/.installed-test
	$(BIN)/python -m tools.korean

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Editable, so that only a change to the core or the dependencies installs again.
$(VENV)/.installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.installed-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	touch $@ $(VENV)/.installed
