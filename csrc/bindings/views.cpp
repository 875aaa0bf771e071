#include "cpu/views.h"

#include "bindings/common.h"

namespace serigraph::bindings {
namespace {

ViewPlan make_plan(Index n_channels, const Array<int>& windows, const Array<int>& dilations,
                   const Array<int>& orders, const Array<int>& channels,
                   const Array<int>& components, const Array<float>& thresholds) {
  const Index n = windows.size();
  require(n > 0 && dilations.size() == n && orders.size() == n,
          "windows, dilations and orders must have one value a view");
  require_shape(channels, {n, kViewBits}, "channels must have one value a bit");
  require_shape(components, {n, kViewBits}, "components must have one value a bit");
  require_shape(thresholds, {n, kViewBits}, "thresholds must have one value a bit");
  return ViewPlan(n, n_channels, windows.data(), dilations.data(), orders.data(), channels.data(),
                  components.data(), thresholds.data());
}

void count_views(const py::handle& batch, const ViewPlan& plan, py::array out,
                 const py::object& weights, int n_threads) {
  const SeriesArgument series(batch);
  require(series->n_channels == plan.n_channels(), "the views are for other channels");
  const cpu::RowOutput output = row_output(out, weights, series->n_cases, plan.n_features());
  cpu::count_views(Job(n_threads).threads, *series, plan, output);
}

}  // namespace

void bind_views(py::module_& module) {
  module.attr("VIEW_BITS") = kViewBits;
  py::class_<ViewPlan>(module, "ViewPlan")
      .def(py::init(&make_plan))
      .def("tables", plan_tables<ViewPlan>)
      .def_property_readonly("padding", &ViewPlan::padding);
  module.def("count_views", count_views);
}

}  // namespace serigraph::bindings
