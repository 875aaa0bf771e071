#include "cpu/wl.h"

#include <tuple>

#include "bindings/counts.h"

namespace serigraph::bindings {
namespace {

Keys wl_keys(const Array<Colour>& labels, const Array<Index>& node_starts,
             const Array<Index>& edge_starts, const Array<std::int32_t>& neighbours, int n_iter) {
  require(n_iter >= 0 && n_iter <= 1000, "n_iter is out of range");
  require_starts(node_starts, labels.size(), "the graphs do not divide the nodes");
  require(edge_starts.size() == labels.size() + 1, "edge_starts must have an entry a node");
  require_starts(edge_starts, neighbours.size(), "the nodes do not divide the edges");
  const Graphs graphs{node_starts.size() - 1, node_starts.data(), labels.data(), edge_starts.data(),
                      neighbours.data()};
  for (Index g = 0; g < graphs.n_graphs; ++g) {
    const Index first = graphs.node_starts[g], end = graphs.node_starts[g + 1];
    const Index first_edge = graphs.edge_starts[first];
    require(all_below(graphs.neighbours + first_edge, graphs.edge_starts[end] - first_edge,
                      end - first),
            "an edge leaves its graph");
  }
  const auto arrays = std::make_tuple(labels, node_starts, edge_starts, neighbours);
  return {cpu::wl_keys(graphs, n_iter), std::make_shared<std::decay_t<decltype(arrays)>>(arrays)};
}

Array<double> squared_norms(const Keys& keys, int n_threads) {
  Array<double> norms(keys.source.n_rows);
  double* out = norms.mutable_data();
  cpu::squared_norms(Job(n_threads).threads, keys.source, out);
  return norms;
}

}  // namespace

void bind_wl(py::module_& module) {
  module.def("wl_keys", wl_keys);
  module.def("squared_norms", squared_norms);
}

}  // namespace serigraph::bindings
