// Checked conversions between Python objects and what the kernels take. No Python call may crash
// the process, so every dtype, shape and index is checked here or in a plan's constructor.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <initializer_list>

#include "core/require.h"
#include "core/series.h"
#include "cpu/parallel.h"

namespace serigraph::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

// An input: converted to C order and to T, if that is lossless.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

constexpr Index kAny = -1;

inline void require_shape(const py::array& array, std::initializer_list<Index> shape,
                          const char* message) {
  require(array.ndim() == py::ssize_t(shape.size()), message);
  py::ssize_t axis = 0;
  for (const Index size : shape) {
    require(size == kAny || array.shape(axis) == size, message);
    ++axis;
  }
}

// Offsets that run from 0 up to `total`.
inline void require_starts(const Array<Index>& starts, Index total, const char* message) {
  const Index *first = starts.data(), *end = first + starts.size();
  require(first < end && first[0] == 0 && end[-1] == total && std::is_sorted(first, end), message);
}

inline bool all_below(const std::int32_t* indices, Index n, Index limit) {
  const auto bound = std::uint32_t(std::min<Index>(limit, Index(1) << 31));
  unsigned outside = 0;
  for (Index i = 0; i < n; ++i) outside |= std::uint32_t(indices[i]) >= bound;
  return !outside;
}

// A plan's tables as arrays of bytes, to be copied to a GPU.
template <class Plan>
py::list plan_tables(const Plan& plan) {
  py::list arrays;
  plan.visit_tables([&](const auto&... tables) {
    (arrays.append(Array<std::uint8_t>(py::ssize_t(tables.size() * sizeof tables[0]),
                                       reinterpret_cast<const std::uint8_t*>(tables.data()))),
     ...);
  });
  return arrays;
}

// Releases the GIL for its lifetime, and lets Ctrl-C stop the job.
struct Job {
  explicit Job(int n_threads) : threads{n_threads, poll} {}

  static void poll() {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }

  cpu::Threads threads;
  py::gil_scoped_release released;
};

// The kernels' view of a Python `Series`, which it keeps alive.
class SeriesArgument {
 public:
  explicit SeriesArgument(const py::handle& series);
  const Series& operator*() const { return view_; }
  const Series* operator->() const { return &view_; }
  py::array& values() { return values_; }

 private:
  py::array values_;
  Array<Index> starts_, lengths_, channel_starts_;
  Array<double> centres_, gains_;
  Series view_;
};

}  // namespace serigraph::bindings
