// The DFT of a window: the arithmetic that decides every word, on every backend.
//
// Components are numbered Re0, Re1, Im1, Re2, Im2, ... Samples j and window - j meet the same
// cosine and opposite sines, so each pair is folded first, which halves the multiply-adds. Sums are
// taken relative to the first sample, so a flat window gives exact zeros at any level.
#pragma once

#include <vector>

#include "core/portable.h"

namespace serigraph {

constexpr int kBankSize = 6;

// Components of one window that are computed together: the cosines, ascending, then the sines.
struct Bank {
  int window;
  int n_cosines;
  int n_sines;
  int slots[kBankSize];  // where each component goes in its word
  float lead;            // the window if the first component is Re0, else 0
  Index first_tap;       // into the taps: window / 2 rows, each with one tap a component
};

struct Component {
  int number;
  int slot;
};

// Builds banks on the host, once for a fitted model.
class BankBuilder {
 public:
  // Appends the banks that compute `components` of one window.
  void add(int window, std::vector<Component> components);

  std::vector<Bank> banks;
  std::vector<float> taps;
};

// Computes a bank for Span groups of windows. `sample(j, u)` is sample j of group u, and Ops
// supplies the Value type (a float or a vector) with its splat and fused multiply-add.
template <class Ops, int Cosines, int Sines, int Span, class Sample>
SG_INLINE void dft_components(const Bank& bank, const float* taps, Sample sample,
                              typename Ops::Value (&out)[Cosines + Sines][Span]) {
  using Value = typename Ops::Value;
  constexpr int kSize = Cosines + Sines;
  const int window = bank.window;
  Value twice_first[Span];
  for (int u = 0; u < Span; ++u) {
    const Value first = sample(0, u);
    twice_first[u] = first + first;
    for (int c = 0; c < kSize; ++c) out[c][u] = Ops::splat(0.0f);
    if (Cosines > 0) out[0][u] = first * Ops::splat(bank.lead);
  }
  taps += bank.first_tap;
  for (int j = 1; 2 * j <= window; ++j, taps += kSize) {
    Value even[Span], odd[Span];
    for (int u = 0; u < Span; ++u) {
      const Value left = sample(j, u), right = sample(window - j, u);
      even[u] = (left + right) - twice_first[u];
      odd[u] = left - right;
    }
    for (int c = 0; c < kSize; ++c) {
      const Value tap = Ops::splat(taps[c]);
      for (int u = 0; u < Span; ++u) {
        out[c][u] = Ops::fma(c < Cosines ? even[u] : odd[u], tap, out[c][u]);
      }
    }
  }
}

}  // namespace serigraph
