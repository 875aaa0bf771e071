#include "cpu/ink.h"

#include "bindings/rows.h"

namespace serigraph::bindings {
namespace {

Rows ink_rows(const py::handle& batch, const py::handle& spectrum_batch, const Array<float>& floors,
              const Array<float>& slopes, const Array<float>& gains, int depth) {
  const SeriesArgument series(batch), spectra(spectrum_batch);
  const Index n_channels = series->n_channels;
  require(spectra->n_cases == series->n_cases && spectra->n_channels == n_channels,
          "the spectra do not match the series");
  require(depth >= 0 && depth <= kMaxInkDepth, "the depth of the intervals is out of range");
  require_shape(floors, {n_channels, kInkSignals, kInkBands}, "floors must have one value a band");
  require_shape(slopes, {n_channels, kInkSignals, kInkBands}, "slopes must have one value a band");
  require_shape(gains, {n_channels, kInkSignals, ink_intervals(depth), kInkBands},
                "gains must have one value a cell");
  const InkPlan plan{floors.data(), slopes.data(), gains.data(), depth};
  return {cpu::ink_rows(*series, *spectra, plan), {series, spectra}, {floors, slopes, gains}};
}

}  // namespace

void bind_ink(py::module_& module) {
  module.attr("INK_BANDS") = kInkBands;
  module.def("ink_rows", ink_rows);
}

}  // namespace serigraph::bindings
