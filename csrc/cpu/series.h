// The loops of the input layer.
#pragma once

#include "core/series.h"
#include "cpu/parallel.h"

namespace serigraph::cpu {

// What is wrong with a case; the worst fault wins.
enum class Fault : std::uint8_t { kNone, kGap, kEmptyChannel, kInfinity };

// Finds each case's fault, and its length without the NaN that trails in every channel.
void scan_series(const Threads& threads, const Series& series, Index* lengths, Fault* faults);

// Interpolates NaN linearly, with the nearest value at either end. `values` is the series' own
// memory, and no two cases may share any of it.
void fill_gaps(const Threads& threads, const Series& series, void* values);

// For each case and channel: the count, sum and sum of squares of the centred and scaled samples
// whose size is at most `limit`.
void sum_moments(const Threads& threads, const Series& series, double limit, double* out);

// Writes one order of every channel to `out`, a row a channel, with case i at starts[i].
void load_signals(const Threads& threads, const Series& series, int order, const Index* starts,
                  Index row_size, float* out);

}  // namespace serigraph::cpu
