// What the heads need from sparse rows: their inner products, and their way through a forest.
#pragma once

#include <vector>

#include "cpu/parallel.h"

namespace serigraph::cpu {

struct Csr {
  Index n_rows;
  Index n_columns;
  const Index* row_starts;
  const std::int32_t* columns;
  const float* values;
};

// A matrix arranged for inner products with other rows. Its common columns are left to BLAS as
// dense blocks; its rare ones are listed by column here.
class ColumnIndex {
 public:
  // A column is common if more than dense_share of the rows have it.
  ColumnIndex(const Csr& matrix, double dense_share);

  Index n_rows() const { return n_rows_; }
  Index n_columns() const { return Index(slots_.size()); }
  Index n_common() const { return n_common_; }

  // Writes common columns [first, first + width) of `rows` to the zeroed (n_rows, width) `out`.
  template <class T>
  void gather_common(const Threads& threads, const Csr& rows, Index first, Index width,
                     T* out) const;

  // out[i, j] += scale * the rare part of rows[i] . matrix[j], for j >= i alone if `upper`.
  template <class T>
  void add_rare_products(const Threads& threads, const Csr& rows, T scale, bool upper,
                         T* out) const;

 private:
  struct Entry {
    std::int32_t row;
    float value;
  };
  Index n_rows_;
  Index n_common_ = 0;
  double products_per_row_ = 0;
  std::vector<std::int32_t> slots_;  // a column's place among the common ones, or -1
  std::vector<Index> starts_;
  std::vector<Entry> entries_;
};

// A split sends a row to children[2 * node] if its feature is at most the threshold, and else to
// the next entry. A root or child c < 0 is leaf ~c; others come after their parent.
struct Forest {
  Index n_trees;
  const std::int32_t* roots;
  const std::int32_t* features;
  const float* thresholds;
  const std::int32_t* children;
};

// Writes each row's leaf in each tree.
void find_leaves(const Threads& threads, const Forest& forest, const Csr& rows,
                 std::int32_t* leaves);

}  // namespace serigraph::cpu
