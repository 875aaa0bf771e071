// Hashes by which copies of a case, and windows that overlap, are recognised.
#pragma once

#include "core/series.h"
#include "cpu/parallel.h"

namespace serigraph::cpu {

using Hash = std::uint64_t;

// Of each kind of run, a case keeps this many of its least hashes. Two cases that share a third of
// their runs then have a key in common, but for about one pair in a hundred.
constexpr Index kKeysPerKind = 12;
constexpr Index kRunKeys = 2 * kKeysPerKind;
// This bit is set in the key of a run of few distinct values, which unrelated cases may share.
constexpr Hash kPlainRun = 1;

// Writes a hash of all the samples of each case.
void hash_cases(const Threads& threads, const Series& series, Hash* out);

// Writes (n_cases, kRunKeys) hashes of runs of `run_length` points, with 0 for none. The first half
// hash the samples themselves. The second half hash their shape, which is the same for windows that
// were standardised one by one. A flat run, or a plain shape, has no key.
void hash_runs(const Threads& threads, const Series& series, Index run_length, Hash* out);

}  // namespace serigraph::cpu
