// Area graphs: the exact share of each pixel that lies under the line through the samples.
//
// A pixel column holds a few straight pieces of the line. Each adds its share to every pixel in
// fixed point, so the order of the sum does not matter and every backend gives the same image.
#pragma once

#include "core/portable.h"

namespace serigraph {

constexpr int kInkFractionBits = 22;
constexpr Index kMaxImageSide = 1 << 14;

SG_INLINE bool is_image_size(Index height, Index width) {
  return lesser(height, width) >= 1 && greater(height, width) <= kMaxImageSide;
}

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
  Value low, high;
  Value ink;      // what it adds to a pixel that lies wholly under it
  Value falloff;  // ink / (2 * (high - low))

  static SG_INLINE Piece of(Value from, Value to, Value t0, Value t1, float ink_per_step) {
    const Value left = from * (1.0f - t0) + to * t0, right = from * (1.0f - t1) + to * t1;
    const Value low = lesser(left, right), high = greater(left, right);
    const Value ink = greater(t1 - t0, Value{}) * ink_per_step;
    return {low, high, ink, ink * 0.5f / greater(high - low, Value{} + 1e-6f)};
  }

  // What it adds to the pixel between two heights one apart: exactly `ink` if that is below the
  // piece, and 0 if above. Ops supplies min and max.
  template <class Ops>
  SG_INLINE Value ink_in(Value bottom, Value top) const {
    const Value a = Ops::min(Ops::max(low, bottom), top), b = Ops::min(Ops::max(high, bottom), top);
    return (a - bottom) * ink + (b - a) * falloff * ((high - a) + (high - b));
  }
};

// Rounds to the nearest level. A little more than half is added, so that an exact half rounds up
// whatever its pieces lost.
template <class Integer>
SG_INLINE Integer grey_level(Integer ink) {
  return (ink + (513 << (kInkFractionBits - 10))) >> kInkFractionBits;
}

}  // namespace serigraph
