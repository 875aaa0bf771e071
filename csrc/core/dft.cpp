#include "core/dft.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"

namespace serigraph {
namespace {

bool is_sine(const Component& component) {
  return component.number > 0 && component.number % 2 == 0;
}

float tap(int window, const Component& component, int j) {
  constexpr double kTurn = 6.283185307179586476925286766559;
  const Index frequency = (component.number + 1) / 2;
  const double angle = kTurn * double(frequency * j % window) / window;
  const double value = is_sine(component) ? -std::sin(angle) : std::cos(angle);
  // Zeros are exact in every maths library. An even window's middle sample is paired with itself.
  if (std::abs(value) < 1e-12) return 0.0f;
  return float(2 * j == window ? value / 2 : value);
}

}  // namespace

void BankBuilder::add(int window, std::vector<Component> components) {
  for (const Component& component : components) {
    require(component.number >= 0 && component.number < window, "a component is past its window");
  }
  std::sort(components.begin(), components.end(), [](const Component& a, const Component& b) {
    return is_sine(a) != is_sine(b) ? is_sine(b) : a.number < b.number;
  });
  for (std::size_t begin = 0; begin < components.size();) {
    // Only a bank's first component can be Re0, so a repeat of it starts another bank.
    std::size_t end = begin + 1;
    while (end < components.size() && end - begin < kBankSize && components[end].number != 0) ++end;
    Bank bank{};
    bank.window = window;
    bank.lead = components[begin].number == 0 ? float(window) : 0.0f;
    bank.first_tap = Index(taps.size());
    for (std::size_t c = begin; c < end; ++c) {
      bank.slots[c - begin] = components[c].slot;
      ++(is_sine(components[c]) ? bank.n_sines : bank.n_cosines);
    }
    for (int j = 1; 2 * j <= window; ++j) {
      for (std::size_t c = begin; c < end; ++c) taps.push_back(tap(window, components[c], j));
    }
    banks.push_back(bank);
    begin = end;
  }
}

}  // namespace serigraph
