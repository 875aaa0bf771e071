// Draws an area graph.
//
// The line crosses few pixels of a column, and they are neighbours, so ink is summed with a row in
// each lane. Those pixels go into tiles of 16 rows, which are transposed into the image; all the
// others are plain fill.
#pragma once

#include "core/raster.h"
#include "core/series.h"
#include "cpu/kernels.h"
#include "cpu/vector/simd.h"

namespace serigraph::cpu {
namespace {

template <class T>
void value_range(const T* x, Index n, double* range) {
  using Vector [[gnu::vector_size(sizeof(Floats))]] = T;
  constexpr Index kWidth = sizeof(Vector) / sizeof(T);
  Vector lows = x[0] - Vector{}, highs = lows;
  Index t = 0;
  for (; t + kWidth <= n; t += kWidth) {
    lows = lesser(lows, load<Vector>(x + t));
    highs = greater(highs, load<Vector>(x + t));
  }
  T low = x[0], high = x[0];
  for (Index lane = 0; lane < kWidth; ++lane) {
    low = lesser(low, lows[lane]);
    high = greater(high, highs[lane]);
  }
  for (; t < n; ++t) {
    low = lesser(low, x[t]);
    high = greater(high, x[t]);
  }
  range[0] = low;
  range[1] = high;
}

void channel_range(const Series& series, Index i, Index channel, double* range) {
  with_values(series, [&](auto* values) {
    value_range(values + series.start(i, channel), series.lengths[i], range);
  });
}

void load_heights(const Series& series, Index i, Index channel, HeightScale scale, float* out) {
  with_values(series, [&](auto* values) {
    const auto* x = values + series.start(i, channel);
    for (Index t = 0; t < series.lengths[i]; ++t) out[t] = scale(x[t]);
  });
}

SG_INLINE Floats gather(const float* from, Ints index) {
  Floats values{};
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = from[index[lane]];
  return values;
}

constexpr int kTileWidth = sizeof(Floats);

// Lane by lane, the pieces of a few columns; piece k's fields are four rows of `pieces`.
SG_INLINE void cut_pieces(const Canvas& canvas, const float* heights, Index column, Index stride,
                          Ints& lowest, Ints& highest) {
  const Ints first = load<Ints>(canvas.samples + column);
  const Ints last = load<Ints>(canvas.samples + column + 1);
  const Floats zero{}, end = load(canvas.fractions + column + 1), top = splat(float(canvas.height));
  Floats from = gather(heights, first), t0 = load(canvas.fractions + column);
  Floats low = top, high = zero;
  float* fields = canvas.pieces;
  for (Index k = 0; k < canvas.most_pieces; ++k, t0 = zero, fields += 4 * stride) {
    const Ints sample = first + std::int32_t(k);
    const Floats to = gather(heights, lesser(sample, last) + 1);
    const Floats t1 = sample < last ? zero + 1.0f : sample == last ? end : zero;
    const auto piece = Piece<Floats>::of(from, to, t0, t1, canvas.ink_per_step);
    from = to;
    low = piece.ink > zero ? lesser(low, piece.low) : low;
    high = piece.ink > zero ? greater(high, piece.high) : high;
    store(fields, piece.low);
    store(fields + stride, piece.high);
    store(fields + 2 * stride, piece.ink);
    store(fields + 3 * stride, piece.falloff);
  }
  lowest = __builtin_convertvector(greater(low, zero), Ints);
  highest = __builtin_convertvector(lesser(high, top - 1.0f), Ints);
}

// Draws the pixels that the line crosses in one column of a strip.
SG_INLINE void draw_column(const Canvas& canvas, const float* pieces, Index stride, int column,
                           int lowest, int highest) {
  // A tile is 16 vectors, and column c has 16 bytes of vector c % 16.
  std::uint8_t* const home = canvas.tiles + column % 16 * kTileWidth + column / 16 * 16;
  canvas.filled[lowest / 16 * kTileWidth + column] = 255;  // the tiles below this one
  for (int row = lowest & ~15; row <= highest; row += kLanes) {
    const Floats bottom = __builtin_convertvector(Ints(lane_numbers()) + row, Floats);
    const Floats top = bottom + 1.0f;
    Ints ink{};
    const float* f = pieces;
    for (Index k = 0; k < canvas.most_pieces; ++k, f += 4 * stride) {
      const Piece<Floats> piece{splat(f[0]), splat(f[stride]), splat(f[2 * stride]),
                                splat(f[3 * stride])};
      ink += __builtin_convertvector(piece.ink_in<VectorOps>(bottom, top), Ints);
    }
    store(home + (row & ~15) * kTileWidth + (row & 15), to_bytes(grey_level(ink)));
  }
}

// Turns each group of 16 by 16 bytes around its diagonal.
SG_INLINE void transpose(Uints (&rows)[16]) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Uints next[16];
#pragma GCC unroll 8
    for (int r = 0; r < 8; ++r) interleave(rows[r], rows[r + 8], next[2 * r], next[2 * r + 1]);
#pragma GCC unroll 16
    for (int r = 0; r < 16; ++r) rows[r] = next[r];
  }
}

// Moves a strip's tiles into the image, from the top down, and clears them.
SG_INLINE void write_strip(const Canvas& canvas, Index n_columns, int lowest, int highest,
                           std::uint8_t* image) {
  Uints fill{};
  for (Index tile = (canvas.height - 1) / 16; tile >= 0; --tile) {
    fill |= load<Uints>(canvas.filled + (tile + 1) * kTileWidth);
    store(canvas.filled + (tile + 1) * kTileWidth, Uints{});
    Uints rows[16] = {};
    if (tile >= lowest / 16 && tile <= highest / 16) {
#pragma GCC unroll 16
      for (int r = 0; r < 16; ++r) {
        rows[r] = load<Uints>(canvas.tiles + (16 * tile + r) * kTileWidth);
        store(canvas.tiles + (16 * tile + r) * kTileWidth, Uints{});
      }
      transpose(rows);
    }
#pragma GCC unroll 16
    for (int r = 15; r >= 0; --r) {
      const Index row = canvas.height - 1 - (16 * tile + r);
      if (row >= 0) store_bytes(image + row * canvas.width, rows[r] | fill, n_columns);
    }
  }
}

__attribute__((flatten)) void draw_area(const Canvas& shared_canvas, const float* heights,
                                        std::uint8_t* image) {
  const Canvas canvas = shared_canvas;
  const Index stride = lesser<Index>(kLanes, canvas.width);
  for (Index strip = 0; strip < canvas.width; strip += kTileWidth) {
    const int n_columns = int(lesser<Index>(kTileWidth, canvas.width - strip));
    int strip_lowest = int(canvas.height), strip_highest = 0;
    for (int group = 0; group < n_columns; group += kLanes) {
      Ints lowest, highest;
      cut_pieces(canvas, heights, strip + group, stride, lowest, highest);
      for (int lane = 0; lane < lesser(kLanes, n_columns - group); ++lane) {
        draw_column(canvas, canvas.pieces + lane, stride, group + lane, lowest[lane],
                    highest[lane]);
        strip_lowest = lesser(strip_lowest, lowest[lane]);
        strip_highest = greater(strip_highest, highest[lane]);
      }
    }
    write_strip(canvas, n_columns, strip_lowest, strip_highest, image + strip);
  }
}

}  // namespace
}  // namespace serigraph::cpu
