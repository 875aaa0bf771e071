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
