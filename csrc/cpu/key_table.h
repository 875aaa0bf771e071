#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace serigraph::cpu {

using Key = std::uint64_t;

// Maps 64-bit keys to non-zero values, by open addressing. Zero means absent.
class KeyTable {
 public:
  explicit KeyTable(std::size_t n_keys = 0) { reset(n_keys); }

  // Empties the table and makes room for n_keys.
  void reset(std::size_t n_keys) {
    for (shift_ = 62; (std::size_t(1) << (64 - shift_)) < 2 * n_keys;) --shift_;
    slots_.assign(std::size_t(1) << (64 - shift_), {});
    size_ = 0;
  }

  std::uint32_t find(Key key) const { return slots_[place(key)].value; }
  void prefetch(Key key) const { __builtin_prefetch(&slots_[home(key)]); }

  // The value of `key`, which the caller must leave non-zero.
  std::uint32_t& operator[](Key key) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[place(key)];
    size_ += slot.value == 0;
    slot.key = key;
    return slot.value;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.value) visit(slot.key, slot.value);
    }
  }

 private:
  struct Slot {
    Key key;
    std::uint32_t value;
  };

  std::size_t home(Key key) const { return (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> shift_; }

  std::size_t place(Key key) const {
    std::size_t at = home(key);
    while (slots_[at].value && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void grow() {
    KeyTable larger(slots_.size());
    for_each([&](Key key, std::uint32_t value) { larger[key] = value; });
    *this = std::move(larger);
  }

  std::vector<Slot> slots_;
  std::size_t size_;
  int shift_;
};

}  // namespace serigraph::cpu
