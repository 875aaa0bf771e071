// Products of feature rows with a linear head's weights, and with its errors.
#pragma once

#include "cpu/kernels.h"
#include "cpu/vector/simd.h"

namespace serigraph::cpu {
namespace {

// Every instruction set keeps kRowAlignment partial sums and adds them in order, so a score does
// not depend on the vector width or on the other rows.
template <int Rows, int Scores>
void score_tile(const float* rows, Index n_features, const float* weights, Index n_scores,
                float* scores) {
  float partial[Rows][Scores][kRowAlignment];
  for (int lane = 0; lane < kRowAlignment; lane += kLanes) {
    Floats sums[Rows][Scores] = {};
    for (Index f = lane; f < n_features; f += kRowAlignment) {
      for (int s = 0; s < Scores; ++s) {
        const Floats weight = load(weights + s * n_features + f);
        for (int r = 0; r < Rows; ++r) {
          sums[r][s] = fma(load(rows + r * n_features + f), weight, sums[r][s]);
        }
      }
    }
    for (int r = 0; r < Rows; ++r) {
      for (int s = 0; s < Scores; ++s) store(partial[r][s] + lane, sums[r][s]);
    }
  }
  for (int r = 0; r < Rows; ++r) {
    for (int s = 0; s < Scores; ++s) {
      double total = 0;
      for (const float part : partial[r][s]) total += part;
      scores[r * n_scores + s] = float(total);
    }
  }
}

template <int Scores>
void score_columns(const float* rows, Index n_rows, Index n_features, const float* weights,
                   Index n_scores, float* scores) {
  constexpr int kRows = kLanes == 16 ? 4 : 2;
  Index r = 0;
  for (; r + kRows <= n_rows; r += kRows) {
    score_tile<kRows, Scores>(rows + r * n_features, n_features, weights, n_scores,
                              scores + r * n_scores);
  }
  for (; r < n_rows; ++r) {
    score_tile<1, Scores>(rows + r * n_features, n_features, weights, n_scores,
                          scores + r * n_scores);
  }
}

template <int N>
struct Count {
  static constexpr int value = N;
};

// Calls body(Count<n>, first) for groups of at most five scores.
template <class Body>
SG_INLINE void by_score_groups(Index n_scores, Body body) {
  for (Index s = 0, n_groups = ceil_div(n_scores, 5); n_groups > 0; --n_groups) {
    const Index n = ceil_div(n_scores - s, n_groups);
    if (n == 1) body(Count<1>{}, s);
    if (n == 2) body(Count<2>{}, s);
    if (n == 3) body(Count<3>{}, s);
    if (n == 4) body(Count<4>{}, s);
    if (n == 5) body(Count<5>{}, s);
    s += n;
  }
}

void score_rows(const float* rows, Index n_rows, Index n_features, const float* weights,
                Index n_scores, float* scores) {
  by_score_groups(n_scores, [&](auto count, Index s) {
    score_columns<count.value>(rows, n_rows, n_features, weights + s * n_features, n_scores,
                               scores + s);
  });
}

template <int Scores, int Span>
void combine_tile(const float* rows, Index n_rows, Index n_features, const float* factors,
                  Index n_scores, float* sums) {
  Floats parts[Scores][Span] = {};
  for (Index r = 0; r < n_rows; ++r) {
    for (int u = 0; u < Span; ++u) {
      const Floats row = load_once(rows + r * n_features + u * kLanes);
      for (int s = 0; s < Scores; ++s) {
        parts[s][u] = fma(row, splat(factors[r * n_scores + s]), parts[s][u]);
      }
    }
  }
  for (int s = 0; s < Scores; ++s) {
    for (int u = 0; u < Span; ++u) {
      float* sum = sums + s * n_features + u * kLanes;
      store(sum, load(sum) + parts[s][u]);
    }
  }
}

void combine_rows(const float* rows, Index n_rows, Index n_features, const float* factors,
                  Index n_scores, float* sums) {
  constexpr int kSpan = kLanes == 16 ? 4 : 2;
  for (Index f = 0; f < n_features;) {
    const bool is_wide = f + kSpan * kLanes <= n_features;
    by_score_groups(n_scores, [&](auto count, Index s) {
      const auto tile = is_wide ? combine_tile<count.value, kSpan> : combine_tile<count.value, 1>;
      tile(rows + f, n_rows, n_features, factors + s, n_scores, sums + s * n_features + f);
    });
    f += is_wide ? kSpan * kLanes : kLanes;
  }
}

}  // namespace
}  // namespace serigraph::cpu
