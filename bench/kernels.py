"""The word-and-count kernel on each instruction set, and the memory that a fit takes."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

import serigraph as sg
from bench.common import CORES, best_time, load
from serigraph import _core
from serigraph._runtime import Runtime
from serigraph._series import Series


def word_kernel(report):
    for length in (50, 500, 5000):
        X = np.random.default_rng(0).standard_normal((500_000 // length, 1, length), np.float32)
        views = sg.SerigraphTransformer(random_state=0).fit(X).features_.views
        out = np.empty((len(X), views.n_features), np.float32)
        n_windows = X.size * len(views.windows)
        for isa in _core.supported_isas():  # the last is the default
            _core.set_isa(isa)
            one, every = (
                best_time(partial(views.write, Series.from_array(X), out, Runtime(n)))
                for n in (1, CORES)
            )
            report.add(
                f"views, length {length}, {isa}",
                ns_per_window=one * 1e9 / n_windows,
                threads=CORES,
                thread_speedup=one / every,
            )


def _peak_gigabytes(model, name):
    sg.make_classifier(model, random_state=0).fit(*load(name)[:2])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def peak_memory(report, model, name):
    """The peak resident size of a fresh process, on Linux."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        report.add(f"{model} on {name}", peak_gb=pool.submit(_peak_gigabytes, model, name).result())
