#pragma once

#include <vector>

#include "bindings/common.h"
#include "cpu/rows.h"

namespace serigraph::bindings {

// A source of rows, with everything that it points into.
struct Rows {
  cpu::RowSource source;
  std::vector<SeriesArgument> series;
  std::vector<py::object> others;
};

}  // namespace serigraph::bindings
