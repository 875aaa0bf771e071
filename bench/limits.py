"""What this machine can do, measured."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from scipy.linalg import blas
from threadpoolctl import threadpool_limits

from bench.common import best_time


@cache
def multiply_adds(n_threads):
    """Float32 multiply-adds a second, in a large BLAS product on the widest instruction set."""
    a = np.ones((2048, 2048), np.float32, order="F")
    c = np.empty_like(a)
    with threadpool_limits(n_threads):
        return len(a) ** 3 / best_time(lambda: blas.sgemm(1, a, a, c=c, overwrite_c=1))


@cache
def bytes_written(n_threads):
    """Bytes a second into memory that is far larger than the caches."""
    parts = np.zeros((n_threads, (1 << 29) // n_threads), np.uint8)
    with ThreadPoolExecutor(n_threads) as pool:
        return parts.size / best_time(lambda: list(pool.map(lambda part: part.fill(1), parts)))
