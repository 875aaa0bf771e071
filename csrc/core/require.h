#pragma once

#include <stdexcept>

namespace serigraph {

// Reaches Python as a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace serigraph
