// What the arithmetic shared by every backend builds on.
#pragma once

#include <cstdint>

// Shared functions are always inlined, so a copy compiled for one instruction set never reaches the
// linker to stand in for another's.
#ifdef __CUDACC__
#define SG_INLINE __host__ __device__ __forceinline__
#else
#define SG_INLINE inline __attribute__((always_inline))
#endif

namespace serigraph {

using Index = std::int64_t;

// These three take scalars or vectors.
template <class T>
SG_INLINE T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
SG_INLINE T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
SG_INLINE T clamp(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

SG_INLINE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
SG_INLINE constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

}  // namespace serigraph
