#include "cpu/gram.h"

#include "bindings/common.h"

namespace serigraph::bindings {

void bind_gram(py::module_& module) {
  module.def(
      "add_gram",
      [](const Array<float>& rows, float scale, py::array_t<float, py::array::f_style> gram,
         int n_threads) {
        require_shape(rows, {kAny, kAny}, "rows must be a matrix");
        const Index n_rows = rows.shape(0), n_features = rows.shape(1);
        require_shape(gram, {n_rows, n_rows}, "gram must have a row and a column for each row");
        float* out = gram.mutable_data();
        cpu::add_gram(Job(n_threads).threads, rows.data(), n_rows, n_features, scale, out);
      },
      "rows"_a, "scale"_a, "gram"_a.noconvert(), "n_threads"_a);
}

}  // namespace serigraph::bindings
