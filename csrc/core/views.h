// The default classifier's views: dilated windows, centred on each point, that give 6-bit words.
#pragma once

#include <vector>

#include "core/dft.h"
#include "core/series.h"

namespace serigraph {

constexpr int kViewBits = 6;
constexpr int kViewWords = 1 << kViewBits;
constexpr int kMaxViewLevel = 30;

// What a window slides over: a channel or a difference of it, smoothed `level` times. A smoothed
// signal is made from the one before it in the plan.
struct ViewSignal {
  Index channel;
  int order;
  int level;
};

// Each level blurs over twice the distance of the last. Past either end, the end is repeated.
SG_INLINE Index smoothing_reach(int level) { return Index(1) << (level - 1); }
SG_INLINE float smoothed(float before, float own, float after) {
  return ((before + after) + (own + own)) * 0.25f;
}
SG_INLINE float smoothed_at(const float* x, Index length, Index reach, Index t) {
  return smoothed(x[greater<Index>(t - reach, 0)], x[t], x[lesser(t + reach, length - 1)]);
}

// Lists the signals that are asked for, with those that they are made from.
class SignalList {
 public:
  SignalList(Index n_channels, Index n_views, Index n_each, const int* channels, const int* orders,
             const int* levels);

  Index index(int channel, int order, int level) const {
    return firsts_[channel * (kMaxOrder + 1) + order] + level;
  }

  std::vector<ViewSignal> signals;

 private:
  std::vector<Index> firsts_;
};

struct View {
  int order;
  Index dilation;
  Index reach;  // how far a window starts before its centre
  Index first_bank;
  Index end_bank;
  float thresholds[kViewBits];  // a bit is set above its threshold; the first is most significant
};

// The square root of a word's share of the windows.
template <class Ops>
SG_INLINE typename Ops::Value view_feature(typename Ops::Value count, Index n_windows) {
  return Ops::root(count * (1.0f / float(greater<Index>(n_windows, 1))));
}

// A plan as plain pointers, for the kernels.
struct ViewTables {
  const View* views;
  Index n_views;
  const Bank* banks;
  const Index* bank_signals;
  const float* taps;
  const ViewSignal* signals;
  Index n_signals;
};

class ViewPlan {
 public:
  // The first four arrays have a value for each view, and the rest one for each of its bits.
  ViewPlan(Index n_views, Index n_channels, const int* windows, const int* dilations,
           const int* orders, const int* levels, const int* channels, const int* components,
           const float* thresholds);

  ViewTables tables() const;
  // Calls visit with the vector behind each of the tables, in their order.
  template <class Visit>
  void visit_tables(Visit visit) const {
    visit(views_, bank_builder_.banks, bank_signals_, bank_builder_.taps, list_.signals);
  }
  Index n_features() const { return Index(views_.size()) * kViewWords; }
  const std::vector<ViewSignal>& signals() const { return list_.signals; }
  Index n_channels() const { return n_channels_; }
  Index padding() const { return padding_; }  // zeros that a signal needs at either end

 private:
  SignalList list_;
  std::vector<View> views_;
  BankBuilder bank_builder_;
  std::vector<Index> bank_signals_;
  Index n_channels_;
  Index padding_ = 0;
};

}  // namespace serigraph
