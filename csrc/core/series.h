// A batch of series as the kernels see it, and how its samples become float32 signals.
#pragma once

#include "core/portable.h"

namespace serigraph {

// Channel c of case i is the lengths[i] values from starts[i] + channel_starts[c]. That describes
// a 3-D array, a NaN-padded one, a ragged batch and any of their cases or channels, without a copy.
struct Series {
  const void* values;
  bool is_double;
  const Index* starts;
  const Index* lengths;
  Index n_cases;
  Index n_channels;
  const Index* channel_starts;
  const double* centres;  // per channel: subtracted from the samples
  const double* gains;    // per channel: then multiplied in
  Index max_length;
  Index total_length;

  SG_INLINE Index start(Index i, Index channel) const {
    return starts[i] + channel_starts[channel];
  }
};

// Calls body with the values as a pointer to their own type.
template <class Body>
SG_INLINE void with_values(const Series& series, Body body) {
  if (series.is_double) {
    body(static_cast<const double*>(series.values));
  } else {
    body(static_cast<const float*>(series.values));
  }
}

// A signal is a channel (order 0), or its first or second difference.
constexpr int kMaxOrder = 2;

// Signals saturate here, so that sums of their squares stay finite in float32.
constexpr float kSignalLimit = 1e15f;

SG_INLINE Index signal_length(Index length, int order) { return greater<Index>(length - order, 0); }

// Centring and differencing happen in double, before narrowing can lose a small wave on a large
// offset.
template <int Order, class T>
SG_INLINE float signal_sample(const T* x, double centre, double gain) {
  double value;
  if constexpr (Order == 0) {
    value = double(x[0]) - centre;
  } else if constexpr (Order == 1) {
    value = double(x[1]) - double(x[0]);
  } else {
    value = (double(x[2]) - double(x[1])) - (double(x[1]) - double(x[0]));
  }
  return clamp(float(value * gain), -kSignalLimit, kSignalLimit);
}

}  // namespace serigraph
