// The default classifier's views: dilated windows, centred on each point, that give 6-bit words.
#pragma once

#include <vector>

#include "core/dft.h"

namespace serigraph {

constexpr int kViewBits = 6;
constexpr int kViewWords = 1 << kViewBits;
constexpr int kViewOrders = 2;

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
  const Index* bank_channels;
  const float* taps;
};

class ViewPlan {
 public:
  // The first three arrays have a value for each view, and the rest one for each of its bits.
  ViewPlan(Index n_views, Index n_channels, const int* windows, const int* dilations,
           const int* orders, const int* channels, const int* components, const float* thresholds);

  ViewTables tables() const;
  // Calls visit with the vector behind each of the tables, in their order.
  template <class Visit>
  void visit_tables(Visit visit) const {
    visit(views_, bank_builder_.banks, bank_channels_, bank_builder_.taps);
  }
  Index n_features() const { return Index(views_.size()) * kViewWords; }
  Index n_channels() const { return n_channels_; }
  Index padding() const { return padding_; }  // zeros that a signal needs at either end

 private:
  std::vector<View> views_;
  BankBuilder bank_builder_;
  std::vector<Index> bank_channels_;
  Index n_channels_;
  Index padding_ = 0;
};

}  // namespace serigraph
