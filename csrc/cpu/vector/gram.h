// Inner products of rows in 16-bit integers, which multiply at twice the rate of floats.
#pragma once

#include "cpu/kernels.h"
#include "cpu/vector/simd.h"

namespace serigraph::cpu {
namespace {

// At this length, no value overflows 16 bits and no inner product 32.
constexpr float kRoundedNorm = 32767;

float round_run(const float* __restrict x, Index n, std::int16_t* __restrict out) {
  // Every instruction set keeps the same partial sums, and so finds the same unit.
  Floats parts[kRowAlignment / kLanes] = {};
  Index f = 0;
  for (; f + kRowAlignment <= n; f += kRowAlignment) {
    for (int u = 0; u < kRowAlignment / kLanes; ++u) {
      const Floats values = load(x + f + u * kLanes);
      parts[u] += values * values;
    }
  }
  float squares = 0;
  for (int lane = 0; lane < kRowAlignment; ++lane) squares += parts[lane / kLanes][lane % kLanes];
  for (; f < n; ++f) squares += x[f] * x[f];
  const float unit = __builtin_sqrtf(squares) / kRoundedNorm;
  const Index n_kept = squares > 1e-30f && squares < __builtin_inff() ? n : 0;
  const float gain = 1 / unit;
  for (f = 0; f < n_kept; ++f) out[f] = std::int16_t(x[f] * gain + __builtin_copysignf(0.5f, x[f]));
  for (; f < kGramRun; ++f) out[f] = 0;
  return unit;
}

constexpr int kTileVectors = kLanes == 16 ? 3 : 2, kTileColumns = kLanes == 16 ? 8 : 6;
constexpr Index kTileRows = kTileVectors * kLanes, kRunPairs = kGramRun / 2;
static_assert(kGramStrip % kTileRows == 0 && kGramStrip % kTileColumns == 0);

using Tile = Ints[kTileColumns][kTileVectors];

// `panel` has a tile's rows side by side, a pair of features at a time.
__attribute__((noinline)) void gram_tile(const std::int32_t* panel, const std::int16_t* columns,
                                         Index n_pairs, Tile& out) {
  Tile sums = {};
  for (Index p = 0; p < n_pairs; ++p) {
    Ints rows[kTileVectors];
    for (int v = 0; v < kTileVectors; ++v) rows[v] = load<Ints>(panel + p * kTileRows + v * kLanes);
#pragma GCC unroll 8
    for (int c = 0; c < kTileColumns; ++c) {
      const Ints pair = load<std::int32_t>(columns + c * kGramRun + 2 * p) - Ints{};
      for (int v = 0; v < kTileVectors; ++v) sums[c][v] = add_pairs(sums[c][v], rows[v], pair);
    }
  }
  for (int c = 0; c < kTileColumns; ++c) {
    for (int v = 0; v < kTileVectors; ++v) out[c][v] = sums[c][v];
  }
}

void gram_strip(const RoundedRun& run, Index first, float scale, std::int32_t* panels,
                float* gram) {
  const Index n = run.n_rows, end = lesser(first + kGramStrip, n);
  const Index n_pairs = ceil_div(run.n_features, 2);
  for (Index top = first; top < end; top += kTileRows) {
    const std::int16_t* rows = run.values + top * kGramRun;
    std::int32_t* panel = panels + (top - first) * kRunPairs;
    // Eight rows at a time stay in the cache.
    for (Index r = 0; r < kTileRows; r += 8) {
      for (Index p = 0; p < n_pairs; ++p) {
        for (Index u = r; u < r + 8; ++u) {
          panel[p * kTileRows + u] = load<std::int32_t>(rows + u * kGramRun + 2 * p);
        }
      }
    }
  }
  for (Index left = 0; left < end; left += kTileColumns) {
    for (Index top = first; top < end; top += kTileRows) {
      if (top + kTileRows <= left) continue;
      const Index n_columns = lesser<Index>(kTileColumns, end - left);
      for (Index c = 0; c < n_columns; ++c) {
        __builtin_prefetch(gram + (left + c) * n + lesser(top + kTileRows, n) - 1, 1);
      }
      Tile sums;
      gram_tile(panels + (top - first) * kRunPairs, run.values + left * kGramRun, n_pairs, sums);
      for (Index c = 0; c < n_columns; ++c) {
        const float factor = scale * run.units[left + c];
        for (Index v = 0, i = top; v < kTileVectors; ++v, i += kLanes) {
          const Floats terms =
              __builtin_convertvector(sums[c][v], Floats) * load(run.units + i) * factor;
          float* to = gram + (left + c) * n;
          if (i >= left + c && i + kLanes <= n) {
            store(to + i, load(to + i) + terms);
            continue;
          }
          for (Index row = greater(i, left + c); row < lesser(i + kLanes, n); ++row) {
            to[row] += terms[row - i];
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace serigraph::cpu
