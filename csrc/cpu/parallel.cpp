#include "cpu/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace serigraph::cpu {
namespace {

constexpr double kThreadNanoseconds = 100e3;  // the least work that repays starting a thread
constexpr double kRangeNanoseconds = 40e3;
constexpr std::chrono::milliseconds kPollInterval{50};

}  // namespace

void parallel_for(const Threads& threads, Index n_items, double nanoseconds,
                  const std::function<Worker()>& make_worker, Index step) {
  if (n_items <= 0) return;
  const Index n_threads = std::max<Index>(
      1, std::min({Index(threads.count), n_items, Index(nanoseconds / kThreadNanoseconds)}));
  const double wanted = double(n_items) * std::min(1.0, kRangeNanoseconds / (nanoseconds + 1));
  const Index range = std::min(round_up(Index(wanted) + 1, step), ceil_div(n_items, n_threads));

  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  const auto run = [&](bool polls) {
    try {
      const Worker worker = make_worker();
      auto polled = std::chrono::steady_clock::now();
      for (Index begin; !failed && (begin = next.fetch_add(range)) < n_items;) {
        worker(begin, std::min(begin + range, n_items));
        if (polls && std::chrono::steady_clock::now() - polled > kPollInterval) {
          threads.poll();
          polled = std::chrono::steady_clock::now();
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };

  std::vector<std::thread> helpers;
  helpers.reserve(n_threads - 1);
  try {
    while (Index(helpers.size()) + 1 < n_threads) helpers.emplace_back(run, false);
  } catch (const std::system_error&) {
    // The process may start no more threads; those that did start share the work.
  }
  run(true);
  for (std::thread& helper : helpers) helper.join();
  if (error) std::rethrow_exception(error);
}

}  // namespace serigraph::cpu
