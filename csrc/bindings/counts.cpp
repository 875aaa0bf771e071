#include "bindings/counts.h"

namespace serigraph::bindings {
namespace {

cpu::Vocabulary make_vocabulary(const Array<cpu::Key>& keys, const Array<Index>& starts) {
  require_starts(starts, keys.size(), "the segments do not divide the keys");
  return cpu::Vocabulary(keys.data(), starts.data(), starts.size() - 1);
}

py::list collect_keys(const Keys& keys, int n_threads) {
  auto segments = cpu::collect_keys(Job(n_threads).threads, keys.source);
  py::list arrays;
  for (auto& segment : segments) {
    arrays.append(Array<cpu::Key>(py::ssize_t(segment.size()), segment.data()));
    segment = {};
  }
  return arrays;
}

py::tuple count_keys(const Keys& keys, const cpu::Vocabulary& vocabulary, bool sublinear,
                     int n_threads) {
  cpu::Counts counts(Job(n_threads).threads, keys.source, vocabulary, sublinear);
  const std::vector<Index>& starts = counts.row_starts();
  Array<std::int32_t> columns(starts.back());
  Array<float> values(starts.back());
  std::int32_t* columns_out = columns.mutable_data();
  float* values_out = values.mutable_data();
  counts.move_to(Job(n_threads).threads, columns_out, values_out);
  return py::make_tuple(values, columns, Array<Index>(py::ssize_t(starts.size()), starts.data()));
}

}  // namespace

void bind_counts(py::module_& module) {
  py::class_<Keys>(module, "Keys");
  py::class_<cpu::Vocabulary>(module, "Vocabulary").def(py::init(&make_vocabulary));
  module.def("collect_keys", collect_keys);
  module.def("count_keys", count_keys);
}

}  // namespace serigraph::bindings
