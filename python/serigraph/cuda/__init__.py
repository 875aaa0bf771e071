"""The GPU backend. Nothing here loads torch or CUDA until a GPU is asked for."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serigraph.cuda.operations import Gpu


def is_built() -> bool:
    return find_spec("serigraph._cuda") is not None


def device_count() -> int:
    return import_module("serigraph._cuda").device_count() if is_built() else 0


def location(X: Any) -> str | None:
    """Name the GPU that holds a tensor, or a list's first tensor."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    is_tensor = "torch" in sys.modules and isinstance(first, sys.modules["torch"].Tensor)
    return str(first.device) if is_tensor and first.is_cuda else None


def on_host(array: Any) -> Any:
    return array.cpu() if hasattr(array, "cpu") else array


@cache
def is_usable() -> bool:
    try:
        return bool(open_gpu("cuda"))
    except ValueError:
        return False


def open_gpu(device: str) -> "Gpu":
    """Return the named GPU, or say what is missing."""
    if not is_built():
        reason = "this Serigraph was built without CUDA; install it again with nvcc on the PATH"
    elif int(device.partition(":")[2] or 0) >= device_count():
        reason = f"CUDA finds {device_count()} GPU(s); check the driver, or use device='cpu'"
    elif find_spec("torch") is None:
        reason = 'it needs PyTorch; run pip install ".[torch]" in Serigraph\'s folder'
    elif not import_module("torch").cuda.is_available():
        reason = "this PyTorch cannot use CUDA; install a CUDA build of it"
    else:
        from serigraph.cuda.operations import Gpu

        return Gpu(device, import_module("serigraph._cuda"))
    raise ValueError(f"device={device!r} is not available: {reason}")
