#include "core/views.h"

#include <algorithm>

#include "core/require.h"

namespace serigraph {

SignalList::SignalList(Index n_channels, Index n_views, Index n_each, const int* channels,
                       const int* orders, const int* levels) {
  require(n_channels >= 1 && n_channels < 1 << 24, "the views' channels are out of range");
  std::vector<int> depths(n_channels * (kMaxOrder + 1));
  for (Index k = 0; k < n_views * n_each; ++k) {
    const int order = orders[k / n_each], level = levels[k / n_each];
    require(channels[k] >= 0 && channels[k] < n_channels, "a view's channel is out of range");
    require(order >= 0 && order <= kMaxOrder, "a view's order must be 0 to 2");
    require(level >= 0 && level <= kMaxViewLevel, "a view's smoothing is out of range");
    int& depth = depths[channels[k] * (kMaxOrder + 1) + order];
    depth = std::max(depth, level + 1);
  }
  for (Index k = 0; k < Index(depths.size()); ++k) {
    firsts_.push_back(Index(signals.size()));
    for (int level = 0; level < depths[k]; ++level) {
      signals.push_back({k / (kMaxOrder + 1), int(k % (kMaxOrder + 1)), level});
    }
  }
}

ViewPlan::ViewPlan(Index n_views, Index n_channels, const int* windows, const int* dilations,
                   const int* orders, const int* levels, const int* channels, const int* components,
                   const float* thresholds)
    : list_(n_channels, n_views, kViewBits, channels, orders, levels), n_channels_(n_channels) {
  for (Index v = 0; v < n_views; ++v) {
    require(windows[v] >= 1 && windows[v] <= 1024, "a view's window must be 1 to 1024");
    const Index span = Index(windows[v] - 1) * dilations[v];
    require(dilations[v] >= 1 && span < (Index(1) << 31), "a view's dilation is out of range");
    View view{orders[v], dilations[v], span / 2, Index(bank_signals_.size()), 0, {}};
    std::copy_n(thresholds + v * kViewBits, kViewBits, view.thresholds);
    const int* channel = channels + v * kViewBits;
    for (int bit = 0; bit < kViewBits; ++bit) {
      if (std::find(channel, channel + bit, channel[bit]) != channel + bit) continue;
      std::vector<Component> shared;
      for (int other = bit; other < kViewBits; ++other) {
        if (channel[other] != channel[bit]) continue;
        shared.push_back({components[v * kViewBits + other], other});
      }
      bank_builder_.add(windows[v], std::move(shared));
      bank_signals_.resize(bank_builder_.banks.size(),
                           list_.index(channel[bit], orders[v], levels[v]));
    }
    view.end_bank = Index(bank_signals_.size());
    views_.push_back(view);
    padding_ = std::max(padding_, span - view.reach);
  }
}

ViewTables ViewPlan::tables() const {
  return {views_.data(),
          Index(views_.size()),
          bank_builder_.banks.data(),
          bank_signals_.data(),
          bank_builder_.taps.data(),
          list_.signals.data(),
          Index(list_.signals.size())};
}

}  // namespace serigraph
