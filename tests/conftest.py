import os
from pathlib import Path

import numpy as np
import pytest

from serigraph import _core, cuda
from serigraph._runtime import Runtime

ON_GPU = pytest.param("cuda", marks=pytest.mark.gpu)


def open_gpu():
    try:
        return cuda.open_gpu("cuda")
    except ValueError as error:
        pytest.skip(str(error))


@pytest.fixture(params=["cpu", ON_GPU])
def device(request):
    """Runs a test on the CPU, and on a GPU where there is one."""
    if request.param == "cuda":
        open_gpu()
    return request.param


@pytest.fixture(params=[ON_GPU])
def gpu():
    return open_gpu()


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def isa(request):
    if request.param not in _core.supported_isas():
        pytest.skip(f"this processor has no {request.param}")
    before = _core.current_isa()
    _core.set_isa(request.param)
    yield request.param
    _core.set_isa(before)


@pytest.fixture(params=[1, 3], ids="{}-threads".format)
def runtime(request, isa):
    """Runs a test on every instruction set and thread count."""
    return Runtime(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    path = Path(os.environ.get("SERIGRAPH_SHARED", Path(__file__).parents[2] / "shared"))
    if not (path / "data").is_dir():
        pytest.skip("the UCR and UEA data are absent; set SERIGRAPH_SHARED")
    return path


@pytest.fixture(scope="session")
def archive(shared):
    def load(name):
        with np.load(shared / "data" / f"{name}.npz") as data:
            return [data[key] for key in ("X_train", "y_train", "X_test", "y_test")]

    return load
