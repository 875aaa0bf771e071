// Slides a bank of DFT components along a signal, a vector of windows at a time.
#pragma once

#include "core/dft.h"
#include "cpu/kernels.h"
#include "cpu/vector/simd.h"

namespace serigraph::cpu {
namespace {

template <int Cosines, int Sines, int Span, class Offset, class Sink>
SG_INLINE void slide_block(const Bank& bank, const float* taps, const float* x, Index t,
                           Offset offset, Sink sink) {
  Floats values[Cosines + Sines][Span];
  dft_components<VectorOps, Cosines, Sines, Span>(
      bank, taps, [&](int j, int u) { return load_once(x + t + offset(j) + u * kLanes); }, values);
#pragma GCC unroll 8
  for (int c = 0; c < Cosines + Sines; ++c) {
#pragma GCC unroll 8
    for (int u = 0; u < Span; ++u) sink(c, t + u * kLanes, values[c][u]);
  }
}

template <int Cosines, int Sines, class Offset, class Sink>
__attribute__((flatten)) void slide(const Bank& shared_bank, const float* taps, const float* x,
                                    Index n_windows, const Offset& shared_offset,
                                    const Sink& shared_sink) {
  // Local copies cannot alias the sink's stores, so they stay in registers.
  const Bank bank = shared_bank;
  const Offset offset = shared_offset;
  const Sink sink = shared_sink;
  // With 16 registers, two vectors of a full bank would spill.
  constexpr int kSpan = kLanes == 16 ? 3 : Cosines + Sines < kBankSize ? 2 : 1;
  Index t = 0;
  for (; t + (kSpan - 1) * kLanes < n_windows; t += kSpan * kLanes) {
    slide_block<Cosines, Sines, kSpan>(bank, taps, x, t, offset, sink);
  }
  if (kSpan > 2 && t + kLanes < n_windows) {
    slide_block<Cosines, Sines, 2>(bank, taps, x, t, offset, sink);
  } else if (t < n_windows) {
    slide_block<Cosines, Sines, 1>(bank, taps, x, t, offset, sink);
  }
}

// One instance of slide for each number of cosines and sines.
template <class Offset, class Sink>
struct SlideTable {
  decltype(&slide<1, 0, Offset, Sink>) entries[kBankSize + 1][kBankSize + 1] = {};

  constexpr SlideTable() { fill<0, 1>(); }

  template <int Cosines, int Sines>
  constexpr void fill() {
    entries[Cosines][Sines] = slide<Cosines, Sines, Offset, Sink>;
    if constexpr (Cosines + Sines < kBankSize) {
      fill<Cosines, Sines + 1>();
    } else if constexpr (Cosines < kBankSize) {
      fill<Cosines + 1, 0>();
    }
  }
};

// Sample j of window t is x[t + offset(j)], and sink(c, t, values) takes component c of the windows
// from t on. Both run up to a vector past the last window.
template <class Offset, class Sink>
void slide_dft(const Bank& bank, const float* taps, const float* x, Index n_windows,
               const Offset& offset, const Sink& sink) {
  static constexpr SlideTable<Offset, Sink> kTable;
  kTable.entries[bank.n_cosines][bank.n_sines](bank, taps, x, n_windows, offset, sink);
}

}  // namespace
}  // namespace serigraph::cpu
