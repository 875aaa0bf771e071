#pragma once

#include "core/series.h"
#include "core/views.h"
#include "cpu/rows.h"

namespace serigraph::cpu {

// For each view and word, the square root of the word's share of a case's windows.
void count_views(const Threads& threads, const Series& series, const ViewPlan& plan,
                 const RowOutput& output);

}  // namespace serigraph::cpu
