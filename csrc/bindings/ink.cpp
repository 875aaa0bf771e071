#include "cpu/ink.h"

#include "bindings/common.h"

namespace serigraph::bindings {
namespace {

void pool_ink(const py::handle& batch, const py::handle& spectrum_batch, const Array<float>& floors,
              const Array<float>& slopes, const Array<float>& gains, int depth, py::array out,
              const py::object& weights, int n_threads) {
  const SeriesArgument series(batch), spectra(spectrum_batch);
  const Index n_channels = series->n_channels;
  require(spectra->n_cases == series->n_cases && spectra->n_channels == n_channels,
          "the spectra do not match the series");
  require(depth >= 0 && depth <= kMaxInkDepth, "the depth of the intervals is out of range");
  require_shape(floors, {n_channels, kInkSignals, kInkBands}, "floors must have one value a band");
  require_shape(slopes, {n_channels, kInkSignals, kInkBands}, "slopes must have one value a band");
  require_shape(gains, {n_channels, kInkSignals, ink_intervals(depth), kInkBands},
                "gains must have one value a cell");
  const cpu::RowOutput output = row_output(out, weights, series->n_cases, gains.size());
  const InkPlan plan{floors.data(), slopes.data(), gains.data(), depth};
  cpu::pool_ink(Job(n_threads).threads, *series, *spectra, plan, output);
}

}  // namespace

void bind_ink(py::module_& module) {
  module.attr("INK_BANDS") = kInkBands;
  module.def("pool_ink", pool_ink);
}

}  // namespace serigraph::bindings
