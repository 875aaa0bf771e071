#include "cpu/fingerprints.h"

#include "bindings/common.h"

namespace serigraph::bindings {
namespace {

Array<cpu::Hash> hash_cases(const py::handle& batch, int n_threads) {
  const SeriesArgument series(batch);
  Array<cpu::Hash> hashes(series->n_cases);
  cpu::Hash* out = hashes.mutable_data();
  cpu::hash_cases(Job(n_threads).threads, *series, out);
  return hashes;
}

Array<cpu::Hash> hash_runs(const py::handle& batch, Index run_length, int n_threads) {
  const SeriesArgument series(batch);
  require(run_length >= 1 && run_length <= 1024, "a run must have 1 to 1024 points");
  Array<cpu::Hash> keys({series->n_cases, cpu::kRunKeys});
  cpu::Hash* out = keys.mutable_data();
  cpu::hash_runs(Job(n_threads).threads, *series, run_length, out);
  return keys;
}

}  // namespace

void bind_fingerprints(py::module_& module) {
  module.attr("PLAIN_RUN") = cpu::kPlainRun;
  module.def("hash_cases", hash_cases);
  module.def("hash_runs", hash_runs);
}

}  // namespace serigraph::bindings
