#pragma once

#include "core/wl.h"
#include "cpu/counts.h"

namespace serigraph::cpu {

// A graph's colours as keys to count: one segment for its labels, and one for each iteration.
KeySource wl_keys(const Graphs& graphs, int n_iter);

// Each row's dot product with itself, over all its keys, known or not.
void squared_norms(const Threads& threads, const KeySource& source, double* out);

}  // namespace serigraph::cpu
