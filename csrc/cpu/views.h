#pragma once

#include "core/series.h"
#include "core/views.h"
#include "cpu/rows.h"

namespace serigraph::cpu {

// For each view and word, the square root of the word's share of a case's windows.
RowSource view_rows(const Series& series, const ViewPlan& plan);

// Shares out `terms`, a value for each case and feature, among the windows that have the word, and
// a window's part evenly among its real points. Case i is added at out[starts[i]], in each of the
// rows of `out`, one a channel.
void spread_views(const Threads& threads, const Series& series, const ViewPlan& plan,
                  const float* terms, const Index* starts, double* out, Index out_stride);

}  // namespace serigraph::cpu
