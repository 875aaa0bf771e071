# Each target sets up what it needs in .venv. The machine needs Python 3.11+ and a C++ compiler.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find csrc -type f)

.PHONY: demo test format wheel bench gpu-check

demo: .venv/.built
	$(BIN)/serigraph demo

test: .venv/.built .venv/.extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4

format: .venv/.extra-test
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(NATIVE)

# The wheel is built from the sdist, and then made portable across Linux systems.
wheel: | $(BIN)/pip
	$(BIN)/pip install --quiet build auditwheel patchelf
	rm -rf dist build/wheel
	$(BIN)/python -m build --outdir build/wheel
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist

# OPENBLAS_CORETYPE would hold BLAS to an older instruction set, for us and for the peers.
bench: .venv/.built .venv/.extra-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m bench $(ARGS)

gpu-check:
	PYTHON=$(PYTHON) .ci/gpu-check

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.built: pyproject.toml CMakeLists.txt $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.extra-%: pyproject.toml | .venv/.built
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
