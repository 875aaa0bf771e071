#pragma once

#include <memory>

#include "bindings/common.h"
#include "cpu/counts.h"

namespace serigraph::bindings {

// Rows of keys that Python can collect or count, with whatever owns their memory.
struct Keys {
  cpu::KeySource source;
  std::shared_ptr<void> owner;
};

}  // namespace serigraph::bindings
