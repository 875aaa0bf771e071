#pragma once

#include "core/ink.h"
#include "cpu/vector/simd.h"

namespace serigraph::cpu {
namespace {

// Lanes are bands.
void pool_signal(const InkPlan& plan, Index signal, const float* x, Index length, float* out) {
  constexpr int kWidth = kLanes < kInkBands ? kLanes : kInkBands;
  using Bands = float __attribute__((vector_size(4 * kWidth)));
  for (int band = 0; band < kInkBands; band += kWidth) {
    const Bands floor = load<Bands>(plan.floors + signal * kInkBands + band);
    const Bands slope = load<Bands>(plan.slopes + signal * kInkBands + band);
    const Index first = signal * ink_intervals(plan.depth) * kInkBands + band;
    const float* gains = plan.gains;
    pool_ink<Bands>(
        length, plan.depth, [=](Index t) { return band_ink(x[t], floor, slope); },
        [=](Index interval, Bands mean) {
          const Index feature = first + interval * kInkBands;
          store(out + feature, mean * load<Bands>(gains + feature));
        });
  }
}

}  // namespace
}  // namespace serigraph::cpu
