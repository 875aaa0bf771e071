"""Each feature map on a GPU. The fitted states are the CPU's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy.sparse import csr_matrix
from torch import Tensor

from serigraph._runtime import Runtime
from serigraph._series import Series
from serigraph._state import Array
from serigraph.cuda import transfer
from serigraph.cuda.precision import product
from serigraph.cuda.transfer import GpuSeries, Transfers

if TYPE_CHECKING:
    from serigraph.features.bag import Bag
    from serigraph.features.fused import FusedFeatures
    from serigraph.features.sfa import Sfa
    from serigraph.features.vocabulary import Vocabulary
    from serigraph.graphs.batch import GraphBatch

_BYTES_PER_KEY = 48  # to store, sort and count it


@dataclass(frozen=True)
class KeyRuns:
    """Keys to count; see KeyRuns in csrc/cuda/kernels.h."""

    keys: Tensor
    starts: Tensor
    n_rows: int
    runs_per_row: int
    runs_per_segment: int = 1
    numerosity_reduction: bool = False
    bigrams: bool = False
    n_words: int = 0


class Gpu(Transfers):
    """An `out` is an array on the host, or a tensor on this GPU. A series is already scaled."""

    def features(self, fused: "FusedFeatures", series: Series, out: Any, runtime: Runtime) -> Any:
        def write(chunk: GpuSeries, rows: Tensor) -> None:
            self._write_features(fused, chunk, rows)

        return self._fill(series, out, write, _signal_bytes(fused, series), runtime)

    def dot(
        self, fused: "FusedFeatures", series: Series, weights: Sequence[Array], runtime: Runtime
    ) -> Array:
        """Multiply the features by a matrix for each block; an empty one is skipped."""
        matrices = [self.upload(matrix) for matrix in weights]

        def write(chunk: GpuSeries, scores: Tensor) -> None:
            rows = self.empty((len(chunk), sum(fused.widths)), np.float32)
            self._write_features(fused, chunk, rows)
            scores.zero_()
            for block, matrix in zip(rows.split(fused.widths, dim=1), matrices, strict=True):
                if matrix.numel():
                    scores += product(block, matrix.T)

        n_bytes = _signal_bytes(fused, series) + 4 * sum(fused.widths)
        return self._fill(series, np.empty((len(series), len(weights[0]))), write, n_bytes, runtime)

    def images(self, series: Series, ranges: Array | None, out: Any, runtime: Runtime) -> Any:
        limits = None if ranges is None else self.upload(ranges.astype(float))

        def write(chunk: GpuSeries, images: Tensor) -> None:
            self.kernels.draw_areas(self.stream, chunk, limits, images)

        return self._fill(series, out, write, 0, runtime)

    def words(self, sfa: "Sfa", series: Series, dtype: Any, runtime: Runtime) -> Any:
        """Return each case's (n_channels, n_windows) words, end to end."""
        starts = _word_starts(sfa, series.lengths, 1) * series.n_channels
        out = (self.empty if runtime.resident else np.empty)((starts[-1],), dtype)

        def write(chunk: GpuSeries, words: Tensor) -> None:
            self._write_words(sfa, chunk, lambda _: words)

        return self._fill(series, out, write, 0, runtime, starts)

    def bag(self, bag: "Bag", series: Series, runtime: Runtime) -> Any:
        sfa, n_streams = bag.sfa, len(bag.sfa.views) * series.n_channels

        def compute(_: slice, chunk: GpuSeries) -> Sequence[Tensor]:
            words, starts = self._write_words(sfa, chunk, lambda n: self.empty((n,), np.int64))
            merged = series.n_channels if bag.merge_channels else 1
            flags = bag.numerosity_reduction, bag.bigrams
            runs = KeyRuns(
                words, starts, len(chunk), n_streams, merged, *flags, sfa.n_words % 2**64
            )
            values, columns, sizes = self._count(runs, bag.vocabulary, bag.sublinear)
            if (idf := bag.idf) is not None:
                values *= self.tables(bag, lambda: [idf])[0][columns]
            return values, columns, sizes

        n_keys = sfa.n_windows(series.lengths.max()).sum() * series.n_channels * (1 + bag.bigrams)
        chunks = self.pipeline(series, compute, _BYTES_PER_KEY * n_keys + 8 * n_streams, runtime)
        # Arrays are copied, so that their staging memory can be used again.
        parts = [
            results if runtime.resident else [r.copy() for r in results] for _, results in chunks
        ]
        return _join_rows(parts, len(bag.vocabulary))

    def colour_counts(
        self, graphs: "GraphBatch", n_iter: int, vocabulary: "Vocabulary"
    ) -> csr_matrix:
        n_levels = n_iter + 1
        budget = max(1, transfer.CHUNK_BYTES // (_BYTES_PER_KEY * n_levels))
        firsts = np.flatnonzero(np.diff(graphs.node_starts[:-1] // budget, prepend=-1))
        parts = []
        for first, end in zip(firsts, [*firsts[1:], len(graphs)], strict=True):
            part = graphs[first:end] if len(firsts) > 1 else graphs
            arrays: tuple[Array, ...] = (
                np.asarray(part.labels, np.uint64).view(np.int64),
                np.asarray(part.node_starts, np.int64),
                np.asarray(part.edge_starts, np.int64),
                np.asarray(part.neighbours, np.int32),
            )
            colours = self.empty((len(part.labels) * n_levels,), np.int64)
            self.kernels.wl_colours(self.stream, *map(self.upload, arrays), n_iter, colours)
            starts = self.upload(np.r_[0, np.diff(arrays[1]).repeat(n_levels).cumsum()])
            counts = self._count(KeyRuns(colours, starts, len(part), n_levels), vocabulary, False)
            parts.append([self.download(tensor) for tensor in counts])
        return _join_rows(parts, len(vocabulary))

    def _fill(
        self,
        series: Series,
        out: Any,
        write: Callable[[GpuSeries, Tensor], None],
        bytes_per_case: float,
        runtime: Runtime,
        starts: Array | None = None,
    ) -> Any:
        """Have `write` fill each chunk's part of `out`: a row a case, or the rows from `starts`."""
        is_tensor = isinstance(out, Tensor)

        def part(cases: slice) -> Any:
            return out[cases if starts is None else slice(starts[cases.start], starts[cases.stop])]

        def compute(cases: slice, chunk: GpuSeries) -> list[Tensor]:
            rows = part(cases) if is_tensor else self.empty(part(cases).shape, out.dtype)
            write(chunk, rows)
            return [rows]

        bytes_per_case += 0 if is_tensor else out.nbytes / len(series)
        runtime = replace(runtime, resident=is_tensor)
        for cases, (rows,) in self.pipeline(series, compute, bytes_per_case, runtime):
            if not is_tensor:
                transfer.copy_in_threads(rows, part(cases), runtime.n_threads)
        return out

    def _write_features(self, fused: "FusedFeatures", series: GpuSeries, out: Tensor) -> None:
        views, ink = fused.views, fused.ink
        padding = views.plan.padding
        n_values = len(series) * views.plan.n_signals * (series.max_length + 2 * padding)
        signals = self.empty((n_values + self.kernels.SIGNAL_SLACK,), np.float32)
        tables = self.tables(views, views.plan.tables)
        self.kernels.count_views(self.stream, series, tables, padding, signals, out)
        tables = self.tables(ink, lambda: [ink.floors, ink.slopes, ink.gains])
        spectra = self._spectra(series)
        self.kernels.pool_ink(
            self.stream, series, spectra, tables, ink.depth, out, views.n_features
        )
        if curve := fused.curve:
            first = views.n_features + ink.n_features
            self.kernels.slice_curves(self.stream, series, curve.n_slices, curve.gain, out, first)

    def _spectra(self, series: GpuSeries) -> GpuSeries:
        n_channels, lengths = len(series.centres), series.host_lengths
        signals = self.empty((len(series), n_channels, series.max_length), np.float32)
        self.kernels.load_signals(self.stream, series, signals)
        distinct = [series.max_length] if _is_even(lengths) else np.unique(lengths).tolist()
        # The magnitudes are fewer than the samples, and take their place.
        for length in distinct:
            cases: Any = (
                self.upload(np.flatnonzero(lengths == length)) if len(distinct) > 1 else slice(None)
            )
            magnitudes = torch.fft.rfft(signals[cases, :, :length], norm="ortho").abs()
            signals[cases, :, : length // 2 + 1] = magnitudes
        return GpuSeries(
            values=signals,
            starts=torch.arange(len(series), device=self.device) * signals[0].numel(),
            lengths=series.lengths // 2 + 1,
            channel_starts=torch.arange(n_channels, device=self.device) * series.max_length,
            centres=torch.zeros_like(series.centres),
            gains=torch.ones_like(series.gains),
            host_lengths=lengths // 2 + 1,
            max_length=series.max_length // 2 + 1,
        )

    def _write_words(
        self, sfa: "Sfa", series: GpuSeries, allocate: Callable[[int], Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Return the words by case, view and channel, and where each run of them starts."""
        starts = _word_starts(sfa, series.host_lengths, len(series.centres))
        most_windows = int(sfa.n_windows(np.array(series.max_length)).max())
        words, on_gpu = allocate(starts[-1]), self.upload(starts)
        greatest = most_windows, *sfa.views[:, :2].max(axis=0).tolist()
        tables = self.tables(sfa, sfa.plan.tables)
        self.kernels.sfa_words(self.stream, series, sfa, tables, greatest, on_gpu, words)
        return words, on_gpu

    def _count(
        self, runs: KeyRuns, vocabulary: "Vocabulary", sublinear: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the values, columns and row sizes of the counts."""
        n_entries = len(runs.keys) * (1 + runs.bigrams)
        tables = self.tables(
            vocabulary, lambda: [vocabulary.keys.view(np.int64), vocabulary.starts]
        )
        workspace = self.empty(
            (self.kernels.count_workspace_bytes(self.stream, n_entries),), np.uint8
        )
        starts = self.empty((runs.n_rows + 1,), np.int64)
        columns, values = self.empty((n_entries,), np.int32), self.empty((n_entries,), np.float32)
        self.kernels.count_keys(
            self.stream, runs, tables, sublinear, workspace, (starts, columns, values)
        )
        n_used = int(starts[-1])
        return values[:n_used].clone(), columns[:n_used].clone(), starts.diff()


def _is_even(lengths: Array) -> bool:
    return bool(lengths.min() == lengths.max())


def _word_starts(sfa: "Sfa", lengths: Array, n_channels: int) -> Array:
    """Return where the words of each case, view and channel start, and their total."""
    if len(sfa.views) == 1 and _is_even(lengths):  # the host would otherwise outlast the kernel
        return np.arange(len(lengths) * n_channels + 1) * sfa.n_windows(lengths[0])
    return np.r_[0, sfa.n_windows(lengths).repeat(n_channels).cumsum()]


def _signal_bytes(fused: "FusedFeatures", series: Series) -> int:
    """The views' padded signals, and each channel's spectrum with its temporaries."""
    plan, length = fused.views.plan, int(series.lengths.max())
    return 4 * (plan.n_signals * (length + 2 * plan.padding) + 4 * series.n_channels * length)


def _join_rows(parts: Sequence[Sequence[Any]], n_columns: int) -> Any:
    """Make one CSR matrix, SciPy's or torch's, from chunks of values, columns and row sizes."""
    if not isinstance(parts[0][0], Tensor):
        values, columns, sizes = map(np.concatenate, zip(*parts, strict=True))
        return csr_matrix((values, columns, np.r_[0, sizes.cumsum()]), (len(sizes), n_columns))
    on_gpu, indices, counts = (torch.cat(field) for field in zip(*parts, strict=True))
    starts = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
    shape = len(counts), n_columns
    # PyTorch 2.11 and 2.12 warn about an unchecked tensor unless this context says the same.
    with torch.sparse.check_sparse_tensor_invariants(False):
        return torch.sparse_csr_tensor(starts, indices.long(), on_gpu, shape)
