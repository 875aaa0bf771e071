// Checked launches.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "core/require.h"
#include "cuda/kernels.h"

namespace serigraph::cuda {

constexpr int kWarp = 32;

inline void check(cudaError_t status, const char* action, const char* remedy = "") {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                           cudaGetErrorString(status) + remedy);
}

// Makes the stream's device current for a scope.
class DeviceScope {
 public:
  explicit DeviceScope(Stream stream) : stream(reinterpret_cast<cudaStream_t>(stream.handle)) {
    check(cudaGetDevice(&before_), "find the current device");
    switched_ = before_ != stream.device;
    if (switched_) check(cudaSetDevice(stream.device), "select the device");
  }
  ~DeviceScope() {
    // A failure here cannot be thrown, and the next checked call reports it.
    if (switched_) cudaSetDevice(before_);
  }

  const cudaStream_t stream;

 private:
  int before_ = 0;
  bool switched_ = false;
};

template <class... Parameters, class... Arguments>
void launch(Stream stream, Index n_blocks, int n_threads, void (*kernel)(Parameters...),
            Arguments... arguments) {
  if (n_blocks == 0) return;
  require(n_blocks < (Index(1) << 31), "the batch is too large for one launch");
  const DeviceScope scope(stream);
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(unsigned(n_blocks));
  config.blockDim = dim3(unsigned(n_threads));
  config.stream = scope.stream;
  check(cudaLaunchKernelEx(&config, kernel, Parameters(arguments)...), "launch a kernel");
}

__device__ __forceinline__ Index thread_number() {
  return Index(blockIdx.x) * blockDim.x + threadIdx.x;
}

}  // namespace serigraph::cuda
