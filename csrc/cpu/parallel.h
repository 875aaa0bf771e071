// The one parallel-for. Threads live for one call, so there is no pool to break across a fork.
#pragma once

#include <functional>

#include "core/portable.h"

namespace serigraph::cpu {

struct Threads {
  int count;
  void (*poll)();  // run now and then on the calling thread; it throws to interrupt the job
};

// Handles the items [begin, end).
using Worker = std::function<void(Index begin, Index end)>;

// Shares out n_items in ranges that are multiples of `step`. Each thread calls make_worker once,
// and the worker owns that thread's scratch memory. `nanoseconds` is a rough cost of the whole job
// on one core: it keeps small jobs inline and sizes the ranges. The first exception is rethrown.
void parallel_for(const Threads& threads, Index n_items, double nanoseconds,
                  const std::function<Worker()>& make_worker, Index step = 1);

// The same for a body that takes one item and needs no scratch memory.
template <class Body>
void parallel_each(const Threads& threads, Index n_items, double nanoseconds, Body body) {
  parallel_for(threads, n_items, nanoseconds, [&]() -> Worker {
    return [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) body(i);
    };
  });
}

}  // namespace serigraph::cpu
