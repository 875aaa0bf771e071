// Area graphs: the exact share of each pixel that lies under the line through the samples.
//
// A pixel column holds a few straight pieces of the line. Each adds its share to every pixel in
// fixed point, so the order of the sum does not matter and every backend gives the same image.
#pragma once

#include "core/portable.h"

namespace serigraph {

constexpr int kInkFractionBits = 22;

// A sample's height in pixels, where `low` and `high` are the bottom and the top of the image.
struct HeightScale {
  double low, gain, base;

  // Halving keeps the widest range finite.
  SG_INLINE HeightScale(double low, double high, Index height)
      : low(low / 2),
        gain(high / 2 - low / 2 > 1e-300 ? double(height) / (high / 2 - low / 2) : 0),
        base(gain > 0 ? 0 : double(height) / 2) {}

  SG_INLINE float operator()(double x) const {
    return clamp(float((x / 2 - low) * gain + base), -1e15f, 1e15f);
  }
};

// Where a column's left edge falls among the samples: after `sample`, by `fraction` of a step.
struct ColumnEdge {
  std::int32_t sample;
  float fraction;

  SG_INLINE ColumnEdge(Index column, Index width, Index n_steps)
      : sample(std::int32_t(column * n_steps / width)),
        fraction(float(column * n_steps % width) / float(width)) {}
};

// What a piece one step wide adds to a pixel that lies wholly under it.
SG_INLINE float ink_per_step(Index width, Index n_steps) {
  return float(255.0 * (1 << kInkFractionBits) * double(width) / double(n_steps));
}

// The part from t0 to t1 of a step between two heights. Value is a float or a vector.
template <class Value>
struct Piece {
  Value low, high, steepness, ink;

  SG_INLINE Piece(Value from, Value to, Value t0, Value t1, float ink_per_step) {
    const Value left = from * (1.0f - t0) + to * t0, right = from * (1.0f - t1) + to * t1;
    low = lesser(left, right);
    high = greater(left, right);
    steepness = 1.0f / greater(high - low, Value{} + 1e-20f);
    ink = greater(t1 - t0, Value{}) * ink_per_step;
  }

  // The ink that it adds to the pixel between heights `row` and `row + 1`: exactly `ink` if that
  // is below the piece, and 0 if above.
  SG_INLINE Value ink_in(float row) const {
    const Value zero{}, one = zero + 1.0f, top = high - row;
    const Value a = clamp(low - row, zero, one), b = clamp(top, zero, one);
    return (a + (b - a) * steepness * (top - (a + b) * 0.5f)) * ink;
  }
};

template <class Integer>
SG_INLINE Integer grey_level(Integer ink) {
  return (ink + (1 << (kInkFractionBits - 1))) >> kInkFractionBits;
}

}  // namespace serigraph
