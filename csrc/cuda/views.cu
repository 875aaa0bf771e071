// All the default views in one launch. A block holds one case's signals in shared memory, if they
// fit, and each of its warps counts one view at a time into its own histogram there.
#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarp;
constexpr int kViewsPerBlock = 32;
constexpr int kSpan = 4;  // windows that share a thread's reading of the taps
constexpr int kSharedFloats = 8192;
static_assert(kSpan * kWarp <= kSignalSlack);

// A block loads one unsmoothed signal of one case between zeros, and then each level made from it.
__global__ void stage_signals_kernel(Series series, ViewTables plan, Index padding, Index stride,
                                     float* out) {
  const Index i = blockIdx.x / plan.n_signals;
  Index s = blockIdx.x % plan.n_signals;
  if (plan.signals[s].level > 0) return;
  const Signal signal(series, i, plan.signals[s].channel, plan.signals[s].order);
  do {
    const int level = plan.signals[s].level;
    float* x = out + (i * plan.n_signals + s) * stride + padding;
    for (Index t = Index(threadIdx.x) - padding; t < stride - padding; t += kThreads) {
      x[t] = t < 0 || t >= signal.length ? 0.0f
             : level == 0 ? signal[t]
                          : smoothed_at(x - stride, signal.length, smoothing_reach(level), t);
    }
    __syncthreads();
  } while (++s < plan.n_signals && plan.signals[s].level > 0);
}

template <bool InShared>
__global__ void __launch_bounds__(kThreads)
    count_views_kernel(Series series, ViewTables plan, const float* signals, Index padding,
                       Index stride, float* out, Index out_stride) {
  __shared__ float tile[InShared ? kSharedFloats + kSignalSlack : 1];
  __shared__ unsigned histograms[kWarps][kViewWords];
  const Index n_groups = ceil_div(plan.n_views, kViewsPerBlock), i = blockIdx.x / n_groups;
  const Index first_view = blockIdx.x % n_groups * kViewsPerBlock;
  const Index case_size = plan.n_signals * stride;
  const float* own = signals + i * case_size;
  if constexpr (InShared) {
    for (int p = threadIdx.x; p < case_size; p += kThreads) tile[p] = own[p];
    own = tile;
    __syncthreads();
  }

  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  unsigned* histogram = histograms[warp];
  const Index end_view = lesser(first_view + kViewsPerBlock, plan.n_views);
  for (Index v = first_view + warp; v < end_view; v += kWarps) {
    const View& view = plan.views[v];
    const int n = int(signal_length(series.lengths[i], view.order)), dilation = int(view.dilation);
    for (int word = lane; word < kViewWords; word += kWarp) histogram[word] = 0;
    __syncwarp();
    for (int first = lane; first < n; first += kSpan * kWarp) {
      // Windows past the end read whatever follows, and are not counted. A thread's windows are
      // then a constant distance apart, and share the arithmetic of their addresses.
      unsigned words[kSpan] = {};
      for (Index b = view.first_bank; b < view.end_bank; ++b) {
        const Bank& bank = plan.banks[b];
        const float* x = own + plan.bank_signals[b] * stride + padding - view.reach + first;
        bank_components<kSpan>(
            bank, plan.taps, [&](int j, int u) { return (x + j * dilation)[u * kWarp]; },
            [&](int c, int u, float value) {
              const int slot = bank.slots[c];
              if (value > view.thresholds[slot]) words[u] |= kViewWords / 2 >> slot;
            });
      }
#pragma unroll
      for (int u = 0; u < kSpan; ++u) {
        if (first + u * kWarp < n) atomicAdd(&histogram[words[u]], 1u);
      }
    }
    __syncwarp();
    for (int word = lane; word < kViewWords; word += kWarp) {
      out[i * out_stride + v * kViewWords + word] =
          view_feature<ScalarOps>(float(histogram[word]), n);
    }
  }
}

}  // namespace

void count_views(Stream stream, const Series& series, const ViewTables& plan, float* signals,
                 Index padding, Index stride, float* out, Index out_stride) {
  launch(stream, series.n_cases * plan.n_signals, kThreads, stage_signals_kernel, series, plan,
         padding, stride, signals);
  const bool fits = plan.n_signals * stride <= kSharedFloats;
  launch(stream, series.n_cases * ceil_div(plan.n_views, kViewsPerBlock), kThreads,
         fits ? count_views_kernel<true> : count_views_kernel<false>, series, plan, signals,
         padding, stride, out, out_stride);
}

}  // namespace serigraph::cuda
