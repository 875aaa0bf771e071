// Counting into CSR. Each key becomes its cell, row * n_columns + column; sorted cells are in CSR
// order, and the length of a run of equal ones is the count.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_run_length_encode.cuh>

#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kThreads = 256;

// The first of values[begin, end) that is at least `value`.
template <class T>
__device__ Index lower_bound(const T* values, Index begin, Index end, std::uint64_t value) {
  while (begin < end) {
    const Index middle = (begin + end) / 2;
    if (values[middle] < value) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

// A warp takes a run. A key that is dropped or unknown gets the cell after the matrix's last.
template <class Cell>
__global__ void find_cells_kernel(KeyRuns runs, VocabularyTables vocabulary, Cell* cells) {
  const Index run = thread_number() / kWarp, row = run / runs.runs_per_row;
  if (row >= runs.n_rows) return;
  const Index segment = run % runs.runs_per_row / runs.runs_per_segment * (runs.bigrams ? 2 : 1);
  const Cell nowhere = Cell(runs.n_rows * vocabulary.n_columns);
  const auto cell_of = [&](Index s, Word key) {
    const Index end = vocabulary.starts[s + 1];
    const Index column = lower_bound(vocabulary.keys, vocabulary.starts[s], end, key);
    const bool is_known = column < end && vocabulary.keys[column] == key;
    return is_known ? Cell(row * vocabulary.n_columns + column) : nowhere;
  };
  const Index first = runs.starts[run];
  for (Index t = first + threadIdx.x % kWarp; t < runs.starts[run + 1]; t += kWarp) {
    // After numerosity reduction, the word before a kept one is still that of the window before.
    const Word key = runs.keys[t], before = t > first ? runs.keys[t - 1] : ~key;
    const bool is_kept = !runs.numerosity_reduction || key != before;
    cells[t] = is_kept ? cell_of(segment, key) : nowhere;
    if (!runs.bigrams) continue;
    cells[runs.n_keys + t] = is_kept && t > first
                                 ? cell_of(segment + 1, bigram_key(before, key, runs.n_words))
                                 : nowhere;
  }
}

template <class Cell>
__global__ void write_csr_kernel(const Cell* cells, const std::uint32_t* counts, const int* n_cells,
                                 Index n_rows, Index n_columns, bool sublinear, CsrOutput out) {
  const Index at = thread_number();
  if (at <= n_rows) out.row_starts[at] = lower_bound(cells, 0, *n_cells, at * n_columns);
  if (at >= *n_cells || cells[at] == Cell(n_rows * n_columns)) return;
  out.columns[at] = std::int32_t(cells[at] % Cell(n_columns));
  out.values[at] = term_frequency(counts[at], sublinear);
}

// The parts of a workspace, as byte offsets. CUB's own memory comes last.
template <class Cell>
struct Layout {
  std::size_t sorted, counts, n_cells, library, cub_bytes = 0;

  explicit Layout(Index n)
      : sorted(round_up(sizeof(Cell) * n, 256)),
        counts(2 * sorted),
        n_cells(counts + round_up(4 * n, 256)),
        library(n_cells + 256) {
    require(n < (Index(1) << 31), "a case has too many words to count on a GPU");
    if (n == 0) return;
    Cell* cells = nullptr;
    std::size_t encode_bytes = 0;
    check(cub::DeviceRadixSort::SortKeys(nullptr, cub_bytes, cells, cells, int(n)), "size a sort");
    check(cub::DeviceRunLengthEncode::Encode(nullptr, encode_bytes, cells, cells,
                                             static_cast<std::uint32_t*>(nullptr),
                                             static_cast<int*>(nullptr), int(n)),
          "size a count");
    cub_bytes = greater(cub_bytes, encode_bytes);
  }
};

template <class Cell>
void count_cells(Stream stream, const KeyRuns& runs, const VocabularyTables& vocabulary,
                 bool sublinear, void* workspace, const CsrOutput& out) {
  const DeviceScope scope(stream);
  const Index n = runs.n_entries();
  const Layout<Cell> layout(n);
  char* memory = static_cast<char*>(workspace);
  Cell* cells = reinterpret_cast<Cell*>(memory);
  Cell* sorted = reinterpret_cast<Cell*>(memory + layout.sorted);
  auto* counts = reinterpret_cast<std::uint32_t*>(memory + layout.counts);
  int* n_cells = reinterpret_cast<int*>(memory + layout.n_cells);

  check(cudaMemsetAsync(n_cells, 0, sizeof(int), scope.stream), "clear a counter");
  if (n > 0) {
    launch(stream, ceil_div(runs.n_rows * runs.runs_per_row * kWarp, kThreads), kThreads,
           find_cells_kernel<Cell>, runs, vocabulary, cells);
    const int n_bits = 64 - __builtin_clzll(runs.n_rows * vocabulary.n_columns | 1);
    std::size_t bytes = layout.cub_bytes;
    check(cub::DeviceRadixSort::SortKeys(memory + layout.library, bytes, cells, sorted, int(n), 0,
                                         n_bits, scope.stream),
          "sort words");
    bytes = layout.cub_bytes;
    check(cub::DeviceRunLengthEncode::Encode(memory + layout.library, bytes, sorted, cells, counts,
                                             n_cells, int(n), scope.stream),
          "count words");
  }
  launch(stream, ceil_div(greater(n, runs.n_rows + 1), kThreads), kThreads, write_csr_kernel<Cell>,
         cells, counts, n_cells, runs.n_rows, vocabulary.n_columns, sublinear, out);
}

}  // namespace

std::size_t count_workspace_bytes(Stream stream, Index n_entries) {
  const DeviceScope scope(stream);
  const Layout<std::uint32_t> narrow(n_entries);
  const Layout<std::uint64_t> wide(n_entries);
  return greater(narrow.library + narrow.cub_bytes, wide.library + wide.cub_bytes);
}

void count_keys(Stream stream, const KeyRuns& runs, const VocabularyTables& vocabulary,
                bool sublinear, void* workspace, const CsrOutput& out) {
  // Sorting is bound by memory, so narrow cells take about half the time.
  const bool is_narrow = runs.n_rows * vocabulary.n_columns < (Index(1) << 32);
  const auto count = is_narrow ? count_cells<std::uint32_t> : count_cells<std::uint64_t>;
  count(stream, runs, vocabulary, sublinear, workspace, out);
}

}  // namespace serigraph::cuda
