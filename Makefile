PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml NOTICE CMakeLists.txt $(shell find core -type f)
CPP := $(shell find core tools -name '*.[ch]pp')
DEMO := build/demo
OLDEST := build/oldest
TORCH := $(shell grep -o -m 1 "torch==[0-9.]*" pyproject.toml)
# Packages are compiled as they are first imported. Without that cache, each process of the tests would do it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast test-oldest docs bench bench-slow sanitize fuzz neon korean-model clean

demo: $(VENV)/.installed
	mkdir -p $(DEMO)
	$(BIN)/lexarray vectorize examples/reviews.csv --text text --label label -o $(DEMO)/reviews.npz
	$(BIN)/lexarray train examples/reviews.csv --text text --label label -o $(DEMO)/reviews.lexarray
	$(BIN)/lexarray predict $(DEMO)/reviews.lexarray "A wonderful, moving story" "너무 지루하고 실망했어요"
	$(BIN)/lexarray index examples/reviews.csv -o $(DEMO)/index.lexarray
	$(BIN)/lexarray search $(DEMO)/index.lexarray "moving stories" "지루한 영화" -k 3

test: $(VENV)/.installed-test $(VENV)/oldest-pystemmer $(VENV)/tokenizers-0.22
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run -Werror $(CPP)
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

test-fast: $(VENV)/.installed-test
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	$(PYTHON) tools/floors.py > $(OLDEST)/floors.txt
	$(OLDEST)/bin/pip install --quiet -c $(OLDEST)/floors.txt scikit-build-core nanobind cmake ninja
	rm -rf $(OLDEST)/wheel
	PATH="$(abspath $(OLDEST))/bin:$$PATH" pip wheel --quiet --no-deps --no-build-isolation -w $(OLDEST)/wheel \
		-Cbuild-dir=$(OLDEST)/cmake .
	$(OLDEST)/bin/pip uninstall --quiet --yes lexarray
	$(OLDEST)/bin/pip install --quiet --no-compile -c $(OLDEST)/floors.txt "$$(echo $(OLDEST)/wheel/*.whl)[checks]"
	$(OLDEST)/bin/pytest -q -n 2 --dist loadfile

docs: $(VENV)/.installed-docs
	rm -rf build/manual && mkdir -p build/manual
	cp -R README.md CHANGELOG.md LICENSE NOTICE docs examples build/manual
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/mkdocs build

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(SUITES)

bench-slow: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks unlabeled vectors neural many_classes korean_vectors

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

# On Linux, PyPI's torch brings several GB of CUDA. Where PyTorch's own index cannot be reached, that is what comes.
$(VENV)/.installed-test $(VENV)/.installed-bench: | $(VENV)/.torch
$(VENV)/.torch: | $(BIN)/python
	-$(BIN)/python -m pip install --quiet --no-compile --no-deps --retries 0 --timeout 5 \
		--index-url https://download.pytorch.org/whl/cpu $(TORCH)
	touch $@

# The tests save models under one version and open them under the other.
$(VENV)/oldest-pystemmer: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --target $@ pystemmer==3.0.0

# The tests compare offsets with this version, since later ones have none.
$(VENV)/tokenizers-0.22: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ "tokenizers==0.22.*"

# Editable, so that only a change to the core or the dependencies installs again. For the tests, warnings are errors.
$(VENV)/.installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e . -Ccmake.define.LEXARRAY_WERROR=OFF
	touch $@

$(VENV)/.installed-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -e ".[$*]" -Ccmake.define.LEXARRAY_WERROR=$(if $(filter test,$*),ON,OFF)
	touch $@ $(VENV)/.installed
