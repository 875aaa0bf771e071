#pragma once

#include "cpu/parallel.h"

namespace serigraph::cpu {

// Adds scale * rows * transpose(rows) to the lower triangle of a column-major matrix. Each run of
// kGramRun features in a row is first rounded to 1 / 32767 of its length, and products are then
// exact, so the result is still a Gram matrix.
void add_gram(const Threads& threads, const float* rows, Index n_rows, Index n_features,
              float scale, float* gram);

}  // namespace serigraph::cpu
