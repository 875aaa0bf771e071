#include "cpu/fingerprints.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/hash.h"

namespace serigraph::cpu {
namespace {

constexpr Hash kMultiplier = 0x9e3779b97f4a7c15;
constexpr Index kMostChannels = 4;  // that the runs of a case are taken from
// A run with fewer distinct symbols could well occur in two unrelated cases.
constexpr Index kLeastValues = 5, kLeastShapes = 9;
constexpr double kShapeLevels = 256;

// Equal numbers have equal symbols, whatever their type or the sign of their zero.
Hash value_symbol(double value) {
  value += 0.0;
  Hash bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits ^ bits >> 32;
}

// How two successive steps compare, which an offset or a positive gain does not change.
Hash shape_symbol(double before, double after) {
  const double ratio = after / (std::abs(before) + std::abs(after));
  if (std::isnan(ratio)) return 0;
  // The odd offset keeps ratios of small whole numbers away from the edges between levels.
  return 2 * Hash(std::int64_t((ratio + 2) * kShapeLevels + 0.382)) + (before > 0);
}

// Distinct symbols are counted by the bits that they set in a mask, so a few may be missed.
bool is_varied(const Hash* symbols, Index n, Index least_distinct) {
  Hash seen = 0;
  for (Index t = 0; t < n && least_distinct > 0; ++t) {
    const Hash bit = Hash(1) << (symbols[t] * kMultiplier >> 58);
    least_distinct -= !(seen & bit);
    seen |= bit;
  }
  return least_distinct == 0;
}

// Writes the least distinct hashes of the runs that have at least `least_distinct` symbols. A run
// with fewer than `least_sure` is marked as plain.
void keep_least_runs(const std::vector<Hash>& symbols, Index run_length, Index least_distinct,
                     Index least_sure, Hash* keys) {
  constexpr Hash kNone = ~Hash(0);
  Hash* const end = keys + kKeysPerKind;
  std::fill(keys, end, kNone);
  Hash rolling = 0, power = 1;
  for (Index t = 0; t < run_length; ++t) power *= kMultiplier;
  for (Index t = 0; t < Index(symbols.size()); ++t) {
    const Index first = t + 1 - run_length;
    const Hash before = rolling;
    rolling = rolling * kMultiplier + symbols[t] - (first > 0 ? symbols[first - 1] * power : 0);
    Hash key = mix(rolling) & ~kPlainRun;
    if (first < 0 || key >= end[-1] || rolling == before) continue;
    if (!is_varied(&symbols[first], run_length, least_distinct)) continue;
    if (!is_varied(&symbols[first], run_length, least_sure)) key |= kPlainRun;
    Hash* place = std::lower_bound(keys, end, key);
    if (*place == key) continue;
    std::copy_backward(place, end - 1, end);
    *place = key;
  }
  std::replace(keys, end, kNone, Hash(0));
}

}  // namespace

void hash_cases(const Threads& threads, const Series& series, Hash* out) {
  const double cost = 1.5 * double(series.total_length * series.n_channels);
  parallel_each(threads, series.n_cases, cost, [&](Index i) {
    Hash hash = 0;
    with_values(series, [&](auto* values) {
      for (Index channel = 0; channel < series.n_channels; ++channel) {
        const auto* x = values + series.start(i, channel);
        for (Index t = 0; t < series.lengths[i]; ++t) {
          hash = (hash + 1) * kMultiplier + mix(value_symbol(x[t]));
        }
      }
    });
    out[i] = mix(hash);
  });
}

void hash_runs(const Threads& threads, const Series& series, Index run_length, Hash* out) {
  const Index stride = ceil_div(series.n_channels, kMostChannels);
  const double cost = 20.0 * double(series.total_length);
  parallel_for(threads, series.n_cases, cost, [&]() -> Worker {
    return [&, samples = std::vector<Hash>(), shapes = std::vector<Hash>()](Index i,
                                                                            Index end) mutable {
      for (; i < end; ++i) {
        const Index length = series.lengths[i];
        samples.assign(length, 0);
        shapes.assign(signal_length(length, 2), 0);
        with_values(series, [&](auto* values) {
          for (Index channel = 0; channel < series.n_channels; channel += stride) {
            const auto* x = values + series.start(i, channel);
            for (Index t = 0; t < length; ++t) samples[t] = mix(samples[t] + value_symbol(x[t]));
            for (Index t = 0; t + 2 < length; ++t) {
              const double middle = x[t + 1];
              shapes[t] = shapes[t] << 16 | shape_symbol(middle - x[t], x[t + 2] - middle);
            }
          }
        });
        Hash* keys = out + i * kRunKeys;
        keep_least_runs(samples, run_length, 2, kLeastValues, keys);
        keep_least_runs(shapes, run_length, kLeastShapes, kLeastShapes, keys + kKeysPerKind);
      }
    };
  });
}

}  // namespace serigraph::cpu
