// Components and words for a tile of one stream's windows.
#pragma once

#include "core/sfa.h"
#include "cpu/vector/dft.h"

namespace serigraph::cpu {
namespace {

struct ValueSink {
  float* rows[kBankSize];
  SG_INLINE void operator()(int c, Index t, Floats values) const { store(rows[c] + t, values); }
};

void sfa_components(const SfaTables& plan, const SfaStream& stream, const float* x,
                    const Index* offsets, Index n_windows, float* values) {
  const auto offset = [offsets](int j) { return offsets[j]; };
  for (Index b = stream.first_bank; b < stream.end_bank; ++b) {
    ValueSink sink;
    for (int c = 0; c < kBankSize; ++c) sink.rows[c] = values + plan.banks[b].slots[c] * kSfaTile;
    slide_dft(plan.banks[b], plan.taps, x, n_windows, offset, sink);
  }
  if (!plan.options.norm_std) return;
  for (Index t = 0; t < n_windows; t += kLanes) {
    const Floats scale =
        window_scale<VectorOps>(stream, [&](int j) { return load(x + t + offsets[j]); });
    for (Index b = stream.first_bank; b < stream.end_bank; ++b) {
      const Bank& bank = plan.banks[b];
      for (int c = 0; c < bank.n_cosines + bank.n_sines; ++c) {
        float* value = values + bank.slots[c] * kSfaTile + t;
        store(value, scale_component(stream, c == 0 ? bank.lead : 0.0f, load(value), scale));
      }
    }
  }
}

void sfa_words(const SfaTables& plan, const SfaStream& stream, const float* values, Index n_windows,
               Word* words) {
  const int alphabet_size = plan.options.alphabet_size, length = plan.options.word_length;
  // Symbols gather in 32-bit lanes, as many at a time as fit; most words take one round.
  for (int first = 0, end = 0; first < length; first = end) {
    Word radix = 1;
    for (; end < length && radix * alphabet_size <= Word(1) << 32; ++end) radix *= alphabet_size;
    std::uint32_t parts[kSfaTile];
    for (Index t = 0; t < n_windows; t += kLanes) {
      Uints part{};
      for (int s = first; s < end; ++s) {
        const float* edges = plan.edges + stream.first_edge + s * (alphabet_size - 1);
        part = append_symbol(part, load(values + s * kSfaTile + t), edges, alphabet_size);
      }
      store(parts + t, part);
    }
    if (first == 0) {
      for (Index t = 0; t < n_windows; ++t) words[t] = parts[t];
    } else {
      for (Index t = 0; t < n_windows; ++t) words[t] = words[t] * radix + parts[t];
    }
  }
}

}  // namespace
}  // namespace serigraph::cpu
