#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kTile = 8 * kThreads;

// A block writes one tile of one signal.
__global__ void load_signals_kernel(Series series, Index stride, float* out) {
  const Index n_tiles = ceil_div(stride, kTile), row = blockIdx.x / n_tiles;
  const Index first = blockIdx.x % n_tiles * kTile;
  const Signal signal(series, row / series.n_channels, row % series.n_channels, 0);
  for (Index t = first + threadIdx.x; t < lesser(first + kTile, stride); t += kThreads) {
    out[row * stride + t] = t < signal.length ? signal[t] : 0.0f;
  }
}

}  // namespace

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

void load_signals(Stream stream, const Series& series, Index stride, float* out) {
  const Index n_blocks = series.n_cases * series.n_channels * ceil_div(stride, kTile);
  launch(stream, n_blocks, kThreads, load_signals_kernel, series, stride, out);
}

}  // namespace serigraph::cuda
