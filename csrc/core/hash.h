// The mixing behind every hash. Graph colours depend on it, so it is part of the model file format.
#pragma once

#include "core/portable.h"

namespace serigraph {

// The finaliser of SplitMix64: a bijection in which every input bit reaches every output bit.
SG_INLINE std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

}  // namespace serigraph
