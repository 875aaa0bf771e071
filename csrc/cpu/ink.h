#pragma once

#include "core/ink.h"
#include "core/series.h"
#include "cpu/rows.h"

namespace serigraph::cpu {

// Mean ink by channel, signal, interval and band. `spectra` holds each case's Fourier magnitudes.
RowSource ink_rows(const Series& series, const Series& spectra, const InkPlan& plan);

}  // namespace serigraph::cpu
