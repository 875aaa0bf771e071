#include "cpu/views.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/scratch.h"

namespace serigraph::cpu {

void count_views(const Threads& threads, const Series& series, const ViewPlan& plan,
                 const RowOutput& output) {
  const ViewTables tables = plan.tables();
  // Neighbouring signals share the zeros between them.
  const Index padding = round_up(plan.padding() + kSlack, 16);
  const Index stride = round_up(series.max_length, 16) + padding;
  const Index n_signals = series.n_channels * kViewOrders;
  const Index n_plane_words = kViewGroup * kViewBits * ceil_div(series.max_length, 32);
  const double cost =
      0.4 * double(tables.n_views) * double(series.total_length + 32 * series.n_cases);
  write_rows(threads, series.n_cases, plan.n_features(), cost, output, [&]() -> RowWriter {
    return [&, buffer = Scratch<float>(padding + n_signals * stride),
            planes = Scratch<std::uint32_t>(n_plane_words),
            written = Index(0)](Index i, float* row) mutable {
      float* signals = buffer.data() + padding;
      for (Index s = 0; s < n_signals; ++s) {
        float* signal = signals + s * stride;
        const Index n = kernels().load_signal(series, i, s / kViewOrders, s % kViewOrders, signal);
        std::fill(signal + n, signal + std::max(n, written), 0.0f);
      }
      written = series.lengths[i];
      kernels().count_views(tables, signals, stride, series.lengths[i], planes.data(), row);
    };
  });
}

}  // namespace serigraph::cpu
