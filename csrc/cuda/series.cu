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

void check_device(int device) {
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a GPU", "; check the driver");
  if (device >= count) {
    throw std::runtime_error("CUDA finds " + std::to_string(count) + " GPU(s); choose one of them");
  }
  const DeviceScope scope({device, 0});
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, load_signals_kernel), "load the kernels",
        "; install Serigraph again with CUDAARCHS=native");
}

void load_signals(Stream stream, const Series& series, Index stride, float* out) {
  const Index n_blocks = series.n_cases * series.n_channels * ceil_div(stride, kTile);
  launch(stream, n_blocks, kThreads, load_signals_kernel, series, stride, out);
}

}  // namespace serigraph::cuda
