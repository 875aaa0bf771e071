#include "cpu/sparse.h"

#include <algorithm>

namespace serigraph::cpu {

ColumnIndex::ColumnIndex(const Csr& matrix, double dense_share)
    : n_rows_(matrix.n_rows), slots_(matrix.n_columns), starts_(matrix.n_columns + 1) {
  for (Index e = 0; e < matrix.row_starts[n_rows_]; ++e) ++slots_[matrix.columns[e]];
  for (Index column = 0; column < matrix.n_columns; ++column) {
    const Index count = slots_[column];
    const bool is_common = double(count) > std::max(dense_share * double(n_rows_), 8.0);
    slots_[column] = is_common ? std::int32_t(n_common_++) : -1;
    starts_[column + 1] = starts_[column] + (is_common ? 0 : count);
    if (!is_common) products_per_row_ += double(count * count) / double(n_rows_ + 1);
  }
  entries_.resize(starts_.back());
  // Each column runs from its last row down, so that an upper triangle can stop early.
  std::vector<Index> next(starts_);
  for (Index row = n_rows_; row-- > 0;) {
    for (Index e = matrix.row_starts[row]; e < matrix.row_starts[row + 1]; ++e) {
      const Index column = matrix.columns[e];
      if (slots_[column] < 0) entries_[next[column]++] = {std::int32_t(row), matrix.values[e]};
    }
  }
}

template <class T>
void ColumnIndex::gather_common(const Threads& threads, const Csr& rows, Index first, Index width,
                                T* out) const {
  parallel_each(threads, rows.n_rows, 2.0 * double(rows.row_starts[rows.n_rows]), [&](Index i) {
    for (Index e = rows.row_starts[i]; e < rows.row_starts[i + 1]; ++e) {
      const Index slot = slots_[rows.columns[e]] - first;
      if (slot >= 0 && slot < width) out[i * width + slot] += rows.values[e];
    }
  });
}

template <class T>
void ColumnIndex::add_rare_products(const Threads& threads, const Csr& rows, T scale, bool upper,
                                    T* out) const {
  const double cost =
      double(rows.n_rows) * products_per_row_ + 5.0 * double(rows.row_starts[rows.n_rows]);
  parallel_each(threads, rows.n_rows, cost, [&](Index i) {
    T* products = out + i * n_rows_;
    const Index least = upper ? i : 0, last = rows.row_starts[i + 1];
    for (Index e = rows.row_starts[i]; e < last; ++e) {
      if (e + 4 < last) __builtin_prefetch(entries_.data() + starts_[rows.columns[e + 4]]);
      const T value = scale * rows.values[e];
      const Entry* entry = entries_.data() + starts_[rows.columns[e]];
      const Entry* end = entries_.data() + starts_[rows.columns[e] + 1];
      for (; entry < end && entry->row >= least; ++entry) {
        products[entry->row] += value * entry->value;
      }
    }
  });
}

template void ColumnIndex::gather_common(const Threads&, const Csr&, Index, Index, float*) const;
template void ColumnIndex::gather_common(const Threads&, const Csr&, Index, Index, double*) const;
template void ColumnIndex::add_rare_products(const Threads&, const Csr&, float, bool, float*) const;
template void ColumnIndex::add_rare_products(const Threads&, const Csr&, double, bool,
                                             double*) const;

void find_leaves(const Threads& threads, const Forest& forest, const Csr& rows,
                 std::int32_t* leaves) {
  const double cost = 100.0 * double(rows.n_rows * forest.n_trees);
  parallel_for(threads, rows.n_rows, cost, [&]() -> Worker {
    return [&, row = std::vector<float>(rows.n_columns)](Index i, Index end) mutable {
      for (; i < end; ++i) {
        const Index first = rows.row_starts[i], last = rows.row_starts[i + 1];
        for (Index e = first; e < last; ++e) row[rows.columns[e]] = rows.values[e];
        for (Index tree = 0; tree < forest.n_trees; ++tree) {
          Index node = forest.roots[tree];
          while (node >= 0) {
            node =
                forest.children[2 * node + (row[forest.features[node]] > forest.thresholds[node])];
          }
          leaves[i * forest.n_trees + tree] = std::int32_t(~node);
        }
        for (Index e = first; e < last; ++e) row[rows.columns[e]] = 0;
      }
    };
  });
}

}  // namespace serigraph::cpu
