#include "cpu/series.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "cpu/kernels.h"

namespace serigraph::cpu {
namespace {

double n_values(const Series& series) { return double(series.total_length * series.n_channels); }

template <class T>
Fault scan_case(const Series& series, const T* values, Index i, Index& length) {
  Index fewest = series.lengths[i];
  length = 0;
  for (Index channel = 0; channel < series.n_channels; ++channel) {
    const T* x = values + series.start(i, channel);
    Index n_present = 0;
    for (Index t = 0; t < series.lengths[i]; ++t) {
      if (std::isinf(x[t])) return Fault::kInfinity;
      if (std::isnan(x[t])) continue;
      ++n_present;
      length = std::max(length, t + 1);
    }
    fewest = std::min(fewest, n_present);
  }
  return fewest == 0 ? Fault::kEmptyChannel : fewest < length ? Fault::kGap : Fault::kNone;
}

template <class T>
void fill_channel(T* x, Index length) {
  Index last = -1;
  for (Index t = 0; t < length; ++t) {
    if (std::isnan(x[t])) continue;
    for (Index gap = last + 1; gap < t; ++gap) {
      x[gap] = last < 0
                   ? x[t]
                   : T((double(x[t]) - x[last]) / double(t - last) * double(gap - last) + x[last]);
    }
    last = t;
  }
  if (last >= 0) std::fill(x + last + 1, x + length, x[last]);
}

}  // namespace

void scan_series(const Threads& threads, const Series& series, Index* lengths, Fault* faults) {
  parallel_each(threads, series.n_cases, 0.15 * n_values(series), [&](Index i) {
    bool clean = series.lengths[i] > 0;
    for (Index channel = 0; clean && channel < series.n_channels; ++channel) {
      clean = kernels().all_finite(series, i, channel);
    }
    lengths[i] = series.lengths[i];
    faults[i] = Fault::kNone;
    if (clean) return;
    with_values(series,
                [&](auto* values) { faults[i] = scan_case(series, values, i, lengths[i]); });
  });
}

void fill_gaps(const Threads& threads, const Series& series, void* values) {
  parallel_each(threads, series.n_cases, n_values(series), [&](Index i) {
    with_values(series, [&](auto* typed) {
      auto* x = static_cast<std::decay_t<decltype(*typed)>*>(values);
      for (Index channel = 0; channel < series.n_channels; ++channel) {
        fill_channel(x + series.start(i, channel), series.lengths[i]);
      }
    });
  });
}

void sum_moments(const Threads& threads, const Series& series, double limit, double* out) {
  parallel_each(threads, series.n_cases * series.n_channels, n_values(series), [&](Index row) {
    const Index i = row / series.n_channels, channel = row % series.n_channels;
    double count = 0, sum = 0, squares = 0;
    with_values(series, [&](auto* values) {
      const auto* x = values + series.start(i, channel);
      for (Index t = 0; t < series.lengths[i]; ++t) {
        const double z = (x[t] - series.centres[channel]) * series.gains[channel];
        if (std::abs(z) > limit) continue;
        count += 1;
        sum += z;
        squares += z * z;
      }
    });
    std::copy_n(std::array{count, sum, squares}.data(), 3, out + 3 * row);
  });
}

void load_signals(const Threads& threads, const Series& series, int order, const Index* starts,
                  Index row_size, float* out) {
  parallel_each(threads, series.n_cases, 0.4 * n_values(series), [&](Index i) {
    for (Index channel = 0; channel < series.n_channels; ++channel) {
      kernels().load_signal(series, i, channel, order, out + channel * row_size + starts[i]);
    }
  });
}

}  // namespace serigraph::cpu
