// Dot products of feature rows with a linear head's weights.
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

void score_rows(const float* rows, Index n_rows, Index n_features, const float* weights,
                Index n_scores, float* scores) {
  Index s = 0;
  for (; s + 4 <= n_scores; s += 4) {
    score_columns<4>(rows, n_rows, n_features, weights + s * n_features, n_scores, scores + s);
  }
  for (; s < n_scores; ++s) {
    score_columns<1>(rows, n_rows, n_features, weights + s * n_features, n_scores, scores + s);
  }
}

}  // namespace
}  // namespace serigraph::cpu
