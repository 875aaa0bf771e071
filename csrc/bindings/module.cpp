#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "cpu/kernels.h"

namespace serigraph::bindings {

void bind_series(pybind11::module_& module);
void bind_views(pybind11::module_& module);
void bind_ink(pybind11::module_& module);

PYBIND11_MODULE(_core, module) {
  module.def("supported_isas", cpu::supported_isas);
  module.def("current_isa", cpu::current_isa);
  module.def("set_isa", cpu::set_isa);
  bind_series(module);
  bind_views(module);
  bind_ink(module);
}

}  // namespace serigraph::bindings
