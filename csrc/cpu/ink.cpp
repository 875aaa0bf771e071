#include "cpu/ink.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/scratch.h"

namespace serigraph::cpu {

RowSource ink_rows(const Series& series, const Series& spectra, const InkPlan& plan) {
  const Index n_signals = series.n_channels * kInkSignals;
  const Index n_features = n_signals * ink_intervals(plan.depth) * kInkBands;
  const double cost = double(n_signals * series.total_length + n_features * series.n_cases / 4);
  const auto make_writer = [=]() -> RowWriter {
    return [=, x = Scratch<float>(std::max(series.max_length, spectra.max_length))](
               Index i, float* row) mutable {
      for (Index s = 0; s < n_signals; ++s) {
        const Index channel = s / kInkSignals;
        const int order = int(s % kInkSignals);
        const Index n = order <= kMaxOrder
                            ? kernels().load_signal(series, i, channel, order, x.data())
                            : kernels().load_signal(spectra, i, channel, 0, x.data());
        kernels().pool_signal(plan, s, x.data(), n, row);
      }
    };
  };
  return {series.n_cases, n_features, cost, make_writer};
}

}  // namespace serigraph::cpu
