#pragma once

#include "core/series.h"
#include "cpu/parallel.h"

namespace serigraph::cpu {

// The least and greatest value of each case and channel. No case may be empty.
void channel_ranges(const Threads& threads, const Series& series, double* out);

// Writes (n_cases, n_channels, height, width) images, with row 0 on top. `ranges` has each
// channel's bottom and top; without it, each series spans its own image. No case may be empty.
void draw_areas(const Threads& threads, const Series& series, const double* ranges, Index height,
                Index width, std::uint8_t* out);

}  // namespace serigraph::cpu
