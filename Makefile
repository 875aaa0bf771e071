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

# Uses no network and no .venv: only what $(PYTHON) already has. It fails if there is no usable GPU.
GPU := PYTHONPATH=build/gpu/site $(PYTHON)
gpu-check:
	SERIGRAPH_CUDA=ON CUDAARCHS=$${CUDAARCHS:-native} $(PYTHON) -m pip install --quiet --no-index \
		--no-build-isolation --no-deps --upgrade --target build/gpu/site -Cbuild-dir=build/gpu/cmake .
	$(GPU) -c 'from serigraph import cuda; cuda.open_gpu("cuda")'
	$(GPU) -m pytest -q -m gpu tests/test_devices.py
	@# Without torch's pooling, each tensor's bounds are those of its own allocation.
	for tool in memcheck racecheck; do \
		PYTORCH_NO_CUDA_MEMORY_CACHING=1 PYTHONPATH=build/gpu/site timeout 150 compute-sanitizer \
			--tool $$tool --error-exitcode 1 --kernel-name kns=serigraph $(PYTHON) -m pytest -q -m gpu \
			-k 'features or words or counts or images or graph_kernel' tests/test_devices.py || exit 1; \
	done
	$(GPU) -m bench.gpu

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.built: pyproject.toml CMakeLists.txt $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.extra-%: pyproject.toml | .venv/.built
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
