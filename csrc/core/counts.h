// What a count of keys means, on every backend.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace serigraph {

SG_INLINE std::uint64_t bigram_key(std::uint64_t first, std::uint64_t second,
                                   std::uint64_t n_words) {
  return first * n_words + second;
}

SG_INLINE float term_frequency(std::uint32_t count, bool sublinear) {
  return float(sublinear ? 1 + log(double(count)) : double(count));
}

}  // namespace serigraph
