// A thread pools one band of one signal, so a warp has a channel and eight lanes share each read.
#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kThreads = 128;

__global__ void pool_ink_kernel(Series series, Series spectra, InkPlan plan, float* out,
                                Index out_stride) {
  const Index n_bands = series.n_channels * kInkSignals * kInkBands;
  const Index i = thread_number() / n_bands, band = thread_number() % n_bands;
  if (i >= series.n_cases) return;
  const Index s = band / kInkBands, channel = s / kInkSignals;
  const int order = int(s % kInkSignals);
  const Signal x =
      order <= kMaxOrder ? Signal(series, i, channel, order) : Signal(spectra, i, channel, 0);
  const float floor = plan.floors[band], slope = plan.slopes[band];
  const Index first = s * ink_intervals(plan.depth) * kInkBands + band % kInkBands;
  serigraph::pool_ink<float>(
      x.length, plan.depth, [&](Index t) { return band_ink(x[t], floor, slope); },
      [&](Index interval, float mean) {
        const Index feature = first + interval * kInkBands;
        out[i * out_stride + feature] = mean * plan.gains[feature];
      });
}

}  // namespace

void pool_ink(Stream stream, const Series& series, const Series& spectra, const InkPlan& plan,
              float* out, Index out_stride) {
  const Index n_threads = series.n_cases * series.n_channels * kInkSignals * kInkBands;
  launch(stream, ceil_div(n_threads, kThreads), kThreads, pool_ink_kernel, series, spectra, plan,
         out, out_stride);
}

}  // namespace serigraph::cuda
