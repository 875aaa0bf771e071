// Words and counts for the default views.
//
// A word never exists as a number here. Each of its bits is a plane with one bit a window, and the
// count of a word is the number of set bits in the AND of the planes or their complements. That
// costs the same for any data and has no counter to stall on.
#pragma once

#include "core/views.h"
#include "cpu/vector/dft.h"

namespace serigraph::cpu {
namespace {

void smooth_signal(const float* __restrict x, Index length, Index reach, float* __restrict out) {
  const Index inner = lesser(reach, length), outer = greater(length - reach, inner);
  const float first = x[0], last = x[greater<Index>(length - 1, 0)];
  if (2 * reach > length) {
    for (Index t = 0; t < length; ++t) out[t] = smoothed_at(x, length, reach, t);
    return;
  }
  for (Index t = 0; t < inner; ++t) out[t] = smoothed(first, x[t], x[t + reach]);
  for (Index t = inner; t < outer; ++t) out[t] = smoothed(x[t - reach], x[t], x[t + reach]);
  for (Index t = outer; t < length; ++t) out[t] = smoothed(x[t - reach], x[t], last);
}

// Compares a bank's components with their thresholds, into planes.
struct PlaneSink {
  std::uint8_t* planes[kBankSize];
  float thresholds[kBankSize];

  SG_INLINE void operator()(int c, Index t, Floats values) const {
    const unsigned bits = above(values, splat(thresholds[c]));
    std::uint8_t* to = planes[c] + (t >> 3);
    if constexpr (kLanes == 16) {
      store(to, std::uint16_t(bits));
    } else {
      *to = std::uint8_t(t & 4 && kLanes == 4 ? *to | bits << 4 : bits);
    }
  }
};

// Lanes enumerate a word's low bits, and vectors its high bits.
constexpr int kLaneBits = kLanes == 16 ? 4 : kLanes == 8 ? 3 : 2;
constexpr int kCountVectors = kViewWords / kLanes;

// Adds the counts of a block of 32 windows, of which the `valid` ones are real.
SG_INLINE void tally_block(const std::uint32_t* planes, Index plane_size, std::uint32_t valid,
                           Uints (&tallies)[kCountVectors]) {
  const auto plane = [&](int bit) {
    return opaque(splat(planes[(kViewBits - 1 - bit) * plane_size]));
  };
  Uints matches[kCountVectors];
  matches[0] = splat(valid);
#pragma GCC unroll 8
  for (int bit = 0; bit < kLaneBits; ++bit) {
    matches[0] &= plane(bit) ^ ((lane_numbers() >> bit & 1) - 1);
  }
#pragma GCC unroll 8
  for (int bit = kLaneBits; bit < kViewBits; ++bit) {
    const int n = 1 << (bit - kLaneBits);
#pragma GCC unroll 8
    for (int v = 0; v < n; ++v) {
      matches[n + v] = matches[v] & plane(bit);
      matches[v] &= ~plane(bit);
    }
  }
#pragma GCC unroll 16
  for (int v = 0; v < kCountVectors; ++v) tallies[v] += tally(matches[v]);
}

// Writes the square root of each word's share of the windows.
__attribute__((flatten)) void count_planes(const std::uint32_t* planes, Index plane_size,
                                           Index n_windows, float* out) {
  Uints counts[kCountVectors];
#pragma GCC unroll 16
  for (Uints& count : counts) count = Uints{};
  const Index n_blocks = ceil_div(n_windows, 32);
  const std::uint32_t last_valid = ~0u >> (-n_windows & 31);
  for (Index b = 0; b < n_blocks;) {
    Uints tallies[kCountVectors] = {};
    for (const Index end = lesser(b + kMaxTallies, n_blocks); b < end; ++b) {
      tally_block(planes + b, plane_size, b + 1 < n_blocks ? ~0u : last_valid, tallies);
    }
    for (int v = 0; v < kCountVectors; ++v) counts[v] += tally_total(tallies[v]);
  }
#pragma GCC unroll 16
  for (int v = 0; v < kCountVectors; ++v) {
    const Floats count = __builtin_convertvector(Ints(counts[v]), Floats);
    store(out + v * kLanes, view_feature<VectorOps>(count, n_windows));
  }
}

void view_planes(const ViewTables& plan, const View& view, const float* signals,
                 Index signal_stride, Index n_windows, std::uint32_t* planes, Index plane_size) {
  for (Index b = view.first_bank; b < view.end_bank; ++b) {
    const Bank& bank = plan.banks[b];
    PlaneSink sink;
    for (int c = 0; c < kBankSize; ++c) {
      sink.planes[c] = reinterpret_cast<std::uint8_t*>(planes + bank.slots[c] * plane_size);
      sink.thresholds[c] = view.thresholds[bank.slots[c]];
    }
    slide_dft(
        bank, plan.taps, signals + plan.bank_signals[b] * signal_stride - view.reach, n_windows,
        [dilation = view.dilation](int j) { return j * dilation; }, sink);
  }
}

void count_views(const ViewTables& plan, const float* signals, Index signal_stride, Index length,
                 std::uint32_t* planes, float* out) {
  const Index plane_size = ceil_div(length, 32), view_size = kViewBits * plane_size;
  // Planes are filled for a group of views first, so that counting never waits for narrow stores.
  for (Index first = 0; first < plan.n_views; first += kViewGroup) {
    const Index n = lesser(kViewGroup, plan.n_views - first);
    const View* views = plan.views + first;
    for (Index v = 0; v < n; ++v) {
      view_planes(plan, views[v], signals, signal_stride, signal_length(length, views[v].order),
                  planes + v * view_size, plane_size);
    }
    for (Index v = 0; v < n; ++v) {
      count_planes(planes + v * view_size, plane_size, signal_length(length, views[v].order),
                   out + (first + v) * kViewWords);
    }
  }
}

}  // namespace
}  // namespace serigraph::cpu
