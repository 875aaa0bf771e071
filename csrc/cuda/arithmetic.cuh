// Runs the arithmetic of csrc/core on one thread's scalars.
#pragma once

#include <cuda_runtime.h>

#include "core/dft.h"
#include "core/series.h"

namespace serigraph::cuda {

struct ScalarOps {
  using Value = float;
  static SG_INLINE float splat(float value) { return value; }
  static SG_INLINE float fma(float a, float b, float c) { return fmaf(a, b, c); }
  static SG_INLINE float min(float a, float b) { return fminf(a, b); }
  static SG_INLINE float max(float a, float b) { return fmaxf(a, b); }
  static SG_INLINE float root(float a) { return sqrtf(a); }
};

template <class T>
SG_INLINE float typed_sample(const T* x, int order, double centre, double gain) {
  return order == 0   ? signal_sample<0>(x, centre, gain)
         : order == 1 ? signal_sample<1>(x, centre, gain)
                      : signal_sample<2>(x, centre, gain);
}

// One signal of one case, read straight from the series.
struct Signal {
  const void* values;
  bool is_double;
  int order;
  Index start, length;
  double centre, gain;

  SG_INLINE Signal(const Series& series, Index i, Index channel, int order)
      : values(series.values),
        is_double(series.is_double),
        order(order),
        start(series.start(i, channel)),
        length(signal_length(series.lengths[i], order)),
        centre(series.centres[channel]),
        gain(series.gains[channel]) {}

  SG_INLINE float operator[](Index t) const {
    return is_double
               ? typed_sample(static_cast<const double*>(values) + start + t, order, centre, gain)
               : typed_sample(static_cast<const float*>(values) + start + t, order, centre, gain);
  }
};

// Computes a bank for Span windows a thread, and calls take(c, u, value) with component c of window
// u. A warp shares its bank, so the search for the bank's shape does not diverge.
template <int Span, int Cosines = 0, int Sines = 1, class Sample, class Take>
__device__ __forceinline__ void bank_components(const Bank& bank, const float* taps, Sample sample,
                                                Take take) {
  if constexpr (Cosines < kBankSize && Sines <= 1 && (Cosines == 0) == (Sines == 1)) {
    if (bank.n_cosines > Cosines)
      return bank_components<Span, Cosines + 1, 0>(bank, taps, sample, take);
  }
  if constexpr (Cosines + Sines < kBankSize) {
    if (bank.n_sines > Sines)
      return bank_components<Span, Cosines, Sines + 1>(bank, taps, sample, take);
  }
  float values[Cosines + Sines][Span];
  dft_components<ScalarOps, Cosines, Sines, Span>(bank, taps, sample, values);
#pragma unroll
  for (int c = 0; c < Cosines + Sines; ++c) {
#pragma unroll
    for (int u = 0; u < Span; ++u) take(c, u, values[c][u]);
  }
}

}  // namespace serigraph::cuda
