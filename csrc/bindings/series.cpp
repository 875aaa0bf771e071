#include "cpu/series.h"

#include <algorithm>

#include "bindings/common.h"

namespace serigraph::bindings {

SeriesArgument::SeriesArgument(const py::handle& series)
    : values_(series.attr("values")),
      starts_(series.attr("starts")),
      lengths_(series.attr("lengths")),
      channel_starts_(series.attr("channel_starts")),
      centres_(series.attr("centres")),
      gains_(series.attr("gains")) {
  const bool is_double = py::isinstance<Array<double>>(values_);
  require(is_double || py::isinstance<Array<float>>(values_),
          "values must be contiguous float32 or float64");
  const Index n_cases = starts_.size(), n_channels = centres_.size(), size = values_.size();
  require(lengths_.size() == n_cases, "starts and lengths must have one value a case");
  require(n_channels > 0 && gains_.size() == n_channels, "centres and gains must match");
  require(channel_starts_.size() == n_channels, "channel_starts must have one value a channel");
  const Index* channel_starts = channel_starts_.data();
  const auto [nearest, furthest] = std::minmax_element(channel_starts, channel_starts + n_channels);
  require(*nearest >= 0 && *furthest <= size, "a channel lies outside the values");
  view_ = {values_.data(),
           is_double,
           starts_.data(),
           lengths_.data(),
           n_cases,
           n_channels,
           channel_starts,
           centres_.data(),
           gains_.data(),
           0,
           0};
  const Index room = size - *furthest;
  for (Index i = 0; i < n_cases; ++i) {
    const Index start = view_.starts[i], length = view_.lengths[i];
    require(start >= 0 && length >= 0 && length <= room - start, "a case lies outside the values");
    view_.max_length = std::max(view_.max_length, length);
    view_.total_length += length;
  }
  require(view_.max_length < (Index(1) << 31), "a series must have fewer than 2**31 time points");
}

namespace {

py::tuple scan_series(const py::handle& batch, int n_threads) {
  const SeriesArgument series(batch);
  Array<Index> lengths(series->n_cases);
  Array<std::uint8_t> faults(series->n_cases);
  Index* lengths_out = lengths.mutable_data();
  auto* faults_out = reinterpret_cast<cpu::Fault*>(faults.mutable_data());
  cpu::scan_series(Job(n_threads).threads, *series, lengths_out, faults_out);
  return py::make_tuple(lengths, faults);
}

void fill_gaps(const py::handle& batch, int n_threads) {
  SeriesArgument series(batch);
  void* values = series.values().mutable_data();
  cpu::fill_gaps(Job(n_threads).threads, *series, values);
}

Array<double> sum_moments(const py::handle& batch, double limit, int n_threads) {
  const SeriesArgument series(batch);
  Array<double> moments({series->n_cases, series->n_channels, Index(3)});
  double* out = moments.mutable_data();
  cpu::sum_moments(Job(n_threads).threads, *series, limit, out);
  return moments;
}

Array<float> load_signals(const py::handle& batch, int order, int n_threads) {
  const SeriesArgument series(batch);
  require(order >= 0 && order <= kMaxOrder, "order must be 0, 1 or 2");
  std::vector<Index> starts(series->n_cases + 1);
  for (Index i = 0; i < series->n_cases; ++i) {
    starts[i + 1] = starts[i] + signal_length(series->lengths[i], order);
  }
  Array<float> signals({series->n_channels, starts.back()});
  float* out = signals.mutable_data();
  cpu::load_signals(Job(n_threads).threads, *series, order, starts.data(), starts.back(), out);
  return signals;
}

}  // namespace

void bind_series(py::module_& module) {
  module.attr("GAP") = int(cpu::Fault::kGap);
  module.attr("EMPTY_CHANNEL") = int(cpu::Fault::kEmptyChannel);
  module.attr("INFINITY") = int(cpu::Fault::kInfinity);
  module.def("scan_series", scan_series);
  module.def("fill_gaps", fill_gaps);
  module.def("sum_moments", sum_moments);
  module.def("load_signals", load_signals);
}

}  // namespace serigraph::bindings
