#include "cpu/curve.h"

#include "bindings/rows.h"

namespace serigraph::bindings {

void bind_curve(py::module_& module) {
  module.attr("CURVE_ALIGNMENT") = kCurveAlignment;
  module.def("curve_rows", [](const py::handle& batch, Index n_slices, float gain) -> Rows {
    const SeriesArgument series(batch);
    require(n_slices >= 1 && n_slices <= 1 << 16, "the number of slices is out of range");
    return {cpu::curve_rows(*series, n_slices, gain), {series}, {}};
  });
}

}  // namespace serigraph::bindings
