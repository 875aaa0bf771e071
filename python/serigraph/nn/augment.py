"""Random distortions of training series, drawn anew for each batch."""

import numpy as np

from serigraph._series import Scaling, Series

# Deviations at strength 1: as a share of the length, and of a channel's own deviation.
_TIME_SPREAD = 0.04
_VALUE_SPREAD = 0.15


def distort(series: Series, scaling: Scaling, strength: float, rng: np.random.Generator) -> Series:
    """Shift, stretch and bend time a little, and change each channel's size and level."""
    if not strength:
        return series
    lengths = series.lengths
    owner, times = series.points()
    last = (lengths - 1)[owner]
    # Each case's own strength is random, so that some stay nearly as they are.
    size = strength * rng.random(len(series))
    shift, stretch, bend = (_TIME_SPREAD * size * rng.standard_normal((3, len(series))))[:, owner]
    phase = 2 * times / np.maximum(last, 1) - 1
    moved = np.clip(times + last * (shift + phase * stretch + (1 - phase**2) * bend), 0, last)
    before = moved.astype(np.intp)
    rows = series.starts[owner] + np.arange(series.n_channels)[:, None] * series.channel_stride
    values = series.values[rows + before].astype(float)
    values += (series.values[rows + np.minimum(before + 1, last)] - values) * (moved - before)

    gain, level = _VALUE_SPREAD * size * rng.standard_normal((2, series.n_channels, len(series)))
    values += (values - scaling.centres[:, None]) * gain[:, owner]
    values += (level / scaling.gains[:, None])[:, owner]
    return Series.from_joined(np.ascontiguousarray(values), lengths)
