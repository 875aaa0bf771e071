"""Random views: dilated windows whose DFT components, thresholded, make 6-bit words."""

from functools import cache, cached_property

import numpy as np

from serigraph import _core
from serigraph._runtime import Runtime
from serigraph._series import Series
from serigraph._state import Array, State

_MIN_WINDOW, _MAX_WINDOW = 7, 12
_MAX_CHANNELS = 8  # in one view
_N_PROBES = 64  # training windows from which a view draws its components and thresholds


class Views(State):
    n_channels: int
    windows: Array  # (n_views,)
    dilations: Array
    orders: Array  # 0 for the series, 1 for its first difference
    channels: Array  # (n_views, 6): one for each bit, most significant first
    components: Array  # numbered Re0, Re1, Im1, Re2, ...
    thresholds: Array

    @classmethod
    def fit(
        cls, series: Series, n_views: int, rng: np.random.Generator, runtime: Runtime
    ) -> "Views":
        length = int(np.quantile(series.lengths, 0.9))
        longest = min(max(length, _MIN_WINDOW), _MAX_WINDOW)
        windows = rng.integers(_MIN_WINDOW, longest + 1, n_views)
        widest = np.maximum((length - 1) / (windows - 1), 1)
        dilations = (widest ** rng.random(n_views)).astype(int)
        orders = np.arange(n_views) % 2

        # A view may draw from the first few of a random order of the channels.
        most = min(series.n_channels, _MAX_CHANNELS)
        candidates = rng.random((n_views, series.n_channels)).argsort(axis=1)[:, :most]
        n_candidates = rng.integers(1, most + 1, n_views)

        sample = series.sample(rng, n_cases=512, n_values=1 << 20)
        values = _probe(sample, windows, dilations, orders, candidates, rng, runtime)
        # The largest of deviation / exponential are a weighted draw without replacement.
        merit = values.std(axis=-1) / rng.standard_exponential(values.shape[:-1])
        allowed = (np.arange(most)[:, None] < n_candidates[:, None, None]) & (
            np.arange(_MAX_WINDOW) < windows[:, None, None]
        )
        merit = np.where(allowed, merit, -1).reshape(n_views, -1)
        slots, components = np.divmod(np.argsort(-merit)[:, : _core.VIEW_BITS], _MAX_WINDOW)
        view = np.arange(n_views)[:, None]
        thresholds = values[
            view, slots, components, rng.integers(values.shape[-1], size=slots.shape)
        ]
        integers = (windows, dilations, orders, candidates[view, slots], components)
        w, d, o, c, k = (array.astype(np.int32) for array in integers)
        return cls(series.n_channels, w, d, o, c, k, thresholds)

    @property
    def n_features(self) -> int:
        return len(self.windows) << _core.VIEW_BITS

    @cached_property
    def plan(self) -> "_core.ViewPlan":
        return _core.ViewPlan(*self.__getstate__().values())

    def rows(self, series: Series, runtime: Runtime) -> "_core.Rows":
        return _core.view_rows(series, self.plan)

    def spread(self, series: Series, terms: Array, runtime: Runtime) -> Array:
        """Share out a value for each case and word among the points of the word's windows."""
        return _core.spread_views(series, self.plan, terms, runtime.n_threads)

    def names(self) -> list[str]:
        return [
            f"view{v}/{('raw', 'trend')[order]}/w{window}/d{dilation}/{word:0{_core.VIEW_BITS}b}"
            for v, (order, window, dilation) in enumerate(
                zip(self.orders, self.windows, self.dilations, strict=True)
            )
            for word in range(1 << _core.VIEW_BITS)
        ]


def _probe(
    series: Series,
    windows: Array,
    dilations: Array,
    orders: Array,
    channels: Array,
    rng: np.random.Generator,
    runtime: Runtime,
) -> Array:
    """Return DFT components of random windows: (view, channel, component, window)."""
    # Both orders and a last zero, which stands for the padding, in one row a channel.
    zero = np.zeros((series.n_channels, 1), np.float32)
    signals = np.hstack([series.signals(0, runtime), series.signals(1, runtime), zero])
    lengths = np.concatenate([series.signal_lengths(0), series.signal_lengths(1)])
    starts = np.cumsum(lengths) - lengths

    rows = rng.integers(len(series), size=(len(windows), 1, _N_PROBES))
    rows += orders[:, None, None] * len(series)
    centres = (rng.random(rows.shape) * lengths[rows]).astype(np.intp)
    offsets = (
        np.arange(_MAX_WINDOW) * dilations[:, None] - ((windows - 1) * dilations // 2)[:, None]
    )
    times = centres + offsets[:, :, None]
    inside = (times >= 0) & (times < lengths[rows])
    positions = np.where(inside, starts[rows] + times, signals.shape[1] - 1)
    samples = signals.take(positions[:, None] + channels[:, :, None, None] * signals.shape[1])
    # As in the kernel, sums are relative to the first sample, so flat windows give exact zeros.
    first = samples[:, :, :1].copy()
    values = dft_matrices()[windows, None] @ (samples - first)
    values[:, :, :1] += first * windows[:, None, None, None]
    return values


@cache
def dft_matrices() -> Array:
    """Return the real DFT of each window size, (window, component, sample), padded with zeros."""
    matrices = np.zeros((_MAX_WINDOW + 1, _MAX_WINDOW, _MAX_WINDOW), np.float32)
    for window in range(1, _MAX_WINDOW + 1):
        parts = np.fft.rfft(np.eye(window)).view(float)
        matrices[window, :window, :window] = np.delete(parts, 1, axis=1).T[:window]
    return matrices
