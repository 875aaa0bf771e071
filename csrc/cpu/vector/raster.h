// Draws an area graph in strips, with a pixel column in each lane.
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

// The least or greatest lane, by halving.
template <int Width = kLanes, class Choose>
SG_INLINE float reduce(const float* lanes, Choose choose) {
  if constexpr (Width == 2) {
    return choose(lanes[0], lanes[1]);
  } else {
    using Half [[gnu::vector_size(2 * Width)]] = float;
    float kept[Width / 2];
    store(kept, choose(load<Half>(lanes), load<Half>(lanes + Width / 2)));
    return reduce<Width / 2>(kept, choose);
  }
}

// A strip is summed as differences down the image: row r's ink is changes[r + 1] + changes[r + 2]
// and so on. A piece then touches only the rows that it crosses.
__attribute__((flatten)) void draw_area(const Canvas& shared_canvas, const float* heights,
                                        std::uint8_t* image) {
  const Canvas canvas = shared_canvas;
  const Index height = canvas.height, width = canvas.width;
  const float per_step = ink_per_step(width, canvas.n_steps);
  Ints* const changes = reinterpret_cast<Ints*>(canvas.changes);
  for (Index strip = 0; strip < width; strip += kLanes) {
    // The last strip overlaps the one before, so that every store is whole.
    const Index column = greater<Index>(lesser(strip, width - kLanes), 0);
    const Ints first = load<Ints>(canvas.samples + column);
    const Ints last = load<Ints>(canvas.samples + column + 1);
    const Floats zero{}, end = load(canvas.fractions + column + 1);
    Floats from = gather(heights, first), t0 = load(canvas.fractions + column);
    for (Index k = 0; k < canvas.most_pieces; ++k, t0 = zero) {
      const Ints sample = first + std::int32_t(k);
      const Floats to = gather(heights, lesser(sample, last) + 1);
      const Floats t1 = sample < last ? zero + 1.0f : sample == last ? end : zero;
      const Piece<Floats> piece(from, to, t0, t1, per_step);
      from = to;

      float lanes[kLanes];
      const auto row_of = [&](float y) { return Index(clamp(y, 0.0f, float(height))); };
      store(lanes, piece.ink > zero ? piece.low : splat(float(height)));
      Index row = row_of(reduce(lanes, [](auto a, auto b) { return lesser(a, b); }));
      store(lanes, piece.ink > zero ? piece.high : zero);
      const Index top = row_of(reduce(lanes, [](auto a, auto b) { return greater(a, b); }) + 1);
      Ints below = __builtin_convertvector(piece.ink, Ints);
      for (float y = float(row); row < top; ++row, y += 1) {
        const Ints ink = __builtin_convertvector(piece.ink_in(y), Ints);
        changes[row] += below - ink;
        below = ink;
      }
      changes[row] += below;
    }

    Ints ink{};
    std::uint8_t* pixels = image + column;
    for (Index row = height; row > 0; --row, pixels += width) {
      ink += changes[row];
      changes[row] = Ints{};
      const Bytes levels = to_bytes(grey_level(ink));
      if (width >= kLanes) {
        store(pixels, levels);
      } else {
        __builtin_memcpy(pixels, &levels, width);
      }
    }
    changes[0] = Ints{};
  }
}

}  // namespace
}  // namespace serigraph::cpu
