from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from serigraph._series import Series
from serigraph._state import Array

GAP: int
EMPTY_CHANNEL: int
INFINITY: int
VIEW_BITS: int
INK_BANDS: int

def supported_isas() -> list[str]: ...
def current_isa() -> str: ...
def set_isa(name: str, /) -> None: ...
def scan_series(series: Series, n_threads: int, /) -> tuple[Array, Array]: ...
def fill_gaps(series: Series, n_threads: int, /) -> None: ...
def sum_moments(series: Series, limit: float, n_threads: int, /) -> Array: ...
def load_signals(series: Series, order: int, n_threads: int, /) -> Array: ...

class ViewPlan:
    def __init__(
        self,
        n_channels: int,
        windows: Array,
        dilations: Array,
        orders: Array,
        channels: Array,
        components: Array,
        thresholds: Array,
        /,
    ) -> None: ...
    def tables(self) -> list[Array]: ...
    @property
    def padding(self) -> int: ...

def count_views(
    series: Series, plan: ViewPlan, out: Array, weights: Array | None, n_threads: int, /
) -> None: ...
def pool_ink(
    series: Series,
    spectra: Series,
    floors: Array,
    slopes: Array,
    gains: Array,
    depth: int,
    out: Array,
    weights: Array | None,
    n_threads: int,
    /,
) -> None: ...

class Keys: ...

class Vocabulary:
    def __init__(self, keys: Array, starts: Array, /) -> None: ...

def collect_keys(keys: Keys, n_threads: int, /) -> list[Array]: ...
def count_keys(
    keys: Keys, vocabulary: Vocabulary, sublinear: bool, n_threads: int, /
) -> tuple[Array, Array, Array]: ...

class SfaPlan:
    def __init__(
        self,
        views: Array,
        constants: Array,
        components: Array,
        edges: Array,
        padding: int,
        norm_mean: bool,
        norm_std: bool,
        /,
    ) -> None: ...
    def tables(self) -> list[Array]: ...

def sfa_words(series: Series, plan: SfaPlan, dtype: np.dtype[Any], n_threads: int, /) -> Array: ...
def sfa_components(series: Series, plan: SfaPlan, n_threads: int, /) -> tuple[Array, Array]: ...
def bag_keys(
    series: Series,
    plan: SfaPlan,
    numerosity_reduction: bool,
    bigrams: bool,
    merge_channels: bool,
    /,
) -> Keys: ...
def wl_keys(
    labels: Array, node_starts: Array, edge_starts: Array, neighbours: Array, n_iter: int, /
) -> Keys: ...
def squared_norms(keys: Keys, n_threads: int, /) -> Array: ...

class ColumnIndex:
    def __init__(self, matrix: csr_matrix, dense_share: float, /) -> None: ...
    @property
    def n_common(self) -> int: ...
    def gather_common(self, rows: csr_matrix, first: int, out: Array, n_threads: int) -> None: ...
    def add_rare_products(
        self, rows: csr_matrix, scale: float, upper: bool, out: Array, n_threads: int
    ) -> None: ...

def find_leaves(
    rows: csr_matrix,
    roots: Array,
    features: Array,
    thresholds: Array,
    children: Array,
    n_leaves: int,
    n_threads: int,
    /,
) -> Array: ...
def channel_ranges(series: Series, n_threads: int, /) -> Array: ...
def draw_areas(series: Series, ranges: Array | None, out: Array, n_threads: int) -> None: ...
