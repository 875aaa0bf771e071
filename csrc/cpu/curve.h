#pragma once

#include "core/curve.h"
#include "core/series.h"
#include "cpu/rows.h"

namespace serigraph::cpu {

// The mean of each of n_slices slices of each channel, times `gain`.
RowSource curve_rows(const Series& series, Index n_slices, float gain);

}  // namespace serigraph::cpu
