#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kTile = 8 * kThreads;

// A block writes one tile of one signal.
__global__ void load_signals_kernel(Series series, int n_orders, Index padding, Index stride,
                                    float* out) {
  const Index n_tiles = ceil_div(stride, kTile), row = blockIdx.x / n_tiles;
  const Index first = blockIdx.x % n_tiles * kTile, owner = row / n_orders;
  const Signal signal(series, owner / series.n_channels, owner % series.n_channels,
                      int(row % n_orders));
  for (Index p = first + threadIdx.x; p < lesser(first + kTile, stride); p += kThreads) {
    const Index t = p - padding;
    out[row * stride + p] = t >= 0 && t < signal.length ? signal[t] : 0.0f;
  }
}

}  // namespace

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

void load_signals(Stream stream, const Series& series, int n_orders, Index padding, Index stride,
                  float* out) {
  const Index n_rows = series.n_cases * series.n_channels * n_orders;
  launch(stream, n_rows * ceil_div(stride, kTile), kThreads, load_signals_kernel, series, n_orders,
         padding, stride, out);
}

}  // namespace serigraph::cuda
