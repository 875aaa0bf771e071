// Runs a dense feature kernel over cases, into a matrix or straight into a linear head.
#pragma once

#include "cpu/parallel.h"

namespace serigraph::cpu {

// Without weights, row i of `out` receives case i's features. With them, it receives the n_scores
// dot products, and the features never leave the cache.
struct RowOutput {
  float* out;
  Index stride;
  const float* weights;  // (n_scores, n_features)
  Index n_scores;
};

// Writes the features of case i.
using RowWriter = std::function<void(Index i, float* row)>;

void write_rows(const Threads& threads, Index n_cases, Index n_features, double nanoseconds,
                const RowOutput& output, const std::function<RowWriter()>& make_writer);

}  // namespace serigraph::cpu
