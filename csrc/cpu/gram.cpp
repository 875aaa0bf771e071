#include "cpu/gram.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/scratch.h"

namespace serigraph::cpu {
namespace {

constexpr Index kBatchValues = 1 << 21;  // few rows have several runs rounded at once

}  // namespace

void add_gram(const Threads& threads, const float* rows, Index n_rows, Index n_features,
              float scale, float* gram) {
  if (n_rows == 0 || n_features == 0) return;
  const Index n_strips = ceil_div(n_rows, kGramStrip), height = n_strips * kGramStrip;
  const Index most_runs =
      std::clamp<Index>(kBatchValues / (height * kGramRun), 1, ceil_div(n_features, kGramRun));
  Scratch<std::int16_t> values(most_runs * height * kGramRun);
  Scratch<float> units(most_runs * height);
  for (Index first = 0; first < n_features; first += most_runs * kGramRun) {
    const Index width = std::min(most_runs * kGramRun, n_features - first);
    const Index n_runs = ceil_div(width, kGramRun);
    const auto length = [&](Index r) { return std::min(kGramRun, width - r * kGramRun); };
    parallel_each(threads, n_rows, 0.4 * double(n_rows * width), [&](Index i) {
      for (Index r = 0; r < n_runs; ++r) {
        units[r * height + i] =
            kernels().round_run(rows + i * n_features + first + r * kGramRun, length(r),
                                &values[(r * height + i) * kGramRun]);
      }
    });
    parallel_for(threads, n_strips, 0.005 * double(height * height * width), [&]() -> Worker {
      return [&, panels = Scratch<std::int32_t>(kGramStrip * kGramRun / 2)](Index begin,
                                                                            Index end) mutable {
        // The last strips are the longest, so they go first.
        for (Index s = n_strips - begin; s-- > n_strips - end;) {
          for (Index r = 0; r < n_runs; ++r) {
            const RoundedRun run{&values[r * height * kGramRun], &units[r * height], n_rows,
                                 length(r)};
            kernels().gram_strip(run, s * kGramStrip, scale, panels.data(), gram);
          }
        }
      };
    });
  }
}

}  // namespace serigraph::cpu
