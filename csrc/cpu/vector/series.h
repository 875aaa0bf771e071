#pragma once

#include "core/series.h"

namespace serigraph::cpu {
namespace {

template <int Order, class T>
void load_samples(const T* __restrict x, Index n, double centre, double gain,
                  float* __restrict out) {
  for (Index t = 0; t < n; ++t) out[t] = signal_sample<Order>(x + t, centre, gain);
}

Index load_signal(const Series& series, Index i, Index channel, int order, float* out) {
  const Index n = signal_length(series.lengths[i], order);
  const double centre = series.centres[channel], gain = series.gains[channel];
  with_values(series, [&](auto* values) {
    const auto* x = values + series.start(i, channel);
    if (order == 0) load_samples<0>(x, n, centre, gain, out);
    if (order == 1) load_samples<1>(x, n, centre, gain, out);
    if (order == 2) load_samples<2>(x, n, centre, gain, out);
  });
  return n;
}

bool all_finite(const Series& series, Index i, Index channel) {
  int n_bad = 0;
  with_values(series, [&](auto* values) {
    const auto* x = values + series.start(i, channel);
    for (Index t = 0; t < series.lengths[i]; ++t) n_bad |= x[t] - x[t] != 0;
  });
  return n_bad == 0;
}

}  // namespace
}  // namespace serigraph::cpu
