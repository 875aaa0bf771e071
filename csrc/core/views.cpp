#include "core/views.h"

#include <algorithm>

#include "core/require.h"

namespace serigraph {

ViewPlan::ViewPlan(Index n_views, Index n_channels, const int* windows, const int* dilations,
                   const int* orders, const int* channels, const int* components,
                   const float* thresholds)
    : n_channels_(n_channels) {
  for (Index v = 0; v < n_views; ++v) {
    require(windows[v] >= 1 && windows[v] <= 1024, "a view's window must be 1 to 1024");
    require(orders[v] >= 0 && orders[v] < kViewOrders, "a view's order must be 0 or 1");
    const Index span = Index(windows[v] - 1) * dilations[v];
    require(dilations[v] >= 1 && span < (Index(1) << 31), "a view's dilation is out of range");
    View view{orders[v], dilations[v], span / 2, Index(bank_channels_.size()), 0, {}};
    std::copy_n(thresholds + v * kViewBits, kViewBits, view.thresholds);
    const int* channel = channels + v * kViewBits;
    for (int bit = 0; bit < kViewBits; ++bit) {
      require(channel[bit] >= 0 && channel[bit] < n_channels, "a view's channel is out of range");
      if (std::find(channel, channel + bit, channel[bit]) != channel + bit) continue;
      std::vector<Component> shared;
      for (int other = bit; other < kViewBits; ++other) {
        if (channel[other] != channel[bit]) continue;
        shared.push_back({components[v * kViewBits + other], other});
      }
      bank_builder_.add(windows[v], std::move(shared));
      bank_channels_.resize(bank_builder_.banks.size(), channel[bit]);
    }
    view.end_bank = Index(bank_channels_.size());
    views_.push_back(view);
    padding_ = std::max(padding_, span - view.reach);
  }
}

ViewTables ViewPlan::tables() const {
  return {views_.data(), Index(views_.size()), bank_builder_.banks.data(), bank_channels_.data(),
          bank_builder_.taps.data()};
}

}  // namespace serigraph
