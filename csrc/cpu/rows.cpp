#include "cpu/rows.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/scratch.h"

namespace serigraph::cpu {

void write_rows(const Threads& threads, Index n_cases, Index n_features, double nanoseconds,
                const RowOutput& output, const std::function<RowWriter()>& make_writer) {
  if (!output.weights) {
    return parallel_for(threads, n_cases, nanoseconds, [&]() -> Worker {
      return [&, write = make_writer()](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) write(i, output.out + i * output.stride);
      };
    });
  }
  // A few rows share each pass over the weights.
  const Index block = std::min<Index>(n_cases, output.n_scores > 4 ? 8 : 4);
  const auto make_worker = [&]() -> Worker {
    return [&, write = make_writer(), rows = Scratch<float>(block * n_features)](
               Index begin, Index end) mutable {
      for (; begin < end; begin += block) {
        const Index n = std::min(block, end - begin);
        for (Index r = 0; r < n; ++r) write(begin + r, rows.data() + r * n_features);
        kernels().score_rows(rows.data(), n, n_features, output.weights, output.n_scores,
                             output.out + begin * output.n_scores);
      }
    };
  };
  nanoseconds += 0.02 * double(n_cases) * double(n_features) * double(output.n_scores);
  parallel_for(threads, n_cases, nanoseconds, make_worker, block);
}

}  // namespace serigraph::cpu
