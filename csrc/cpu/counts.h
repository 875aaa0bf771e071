// Sparse counting: rows of 64-bit keys (words, bigrams or graph colours) into CSR.
//
// Keys come in segments. Each has its own vocabulary and its own run of columns.
#pragma once

#include <functional>
#include <vector>

#include "cpu/key_table.h"
#include "cpu/parallel.h"

namespace serigraph::cpu {

class KeySink {
 public:
  // Takes all of a row's keys in one segment. Segments come in ascending order.
  virtual void take(Index segment, const Key* keys, Index n) = 0;

 protected:
  ~KeySink() = default;
};

using KeyReader = std::function<void(Index row, KeySink& sink)>;

struct KeySource {
  Index n_rows;
  Index n_segments;
  double nanoseconds;                      // to read and count every row, roughly
  std::function<KeyReader()> make_reader;  // called once by each thread
};

// The keys of each segment, in no order, and once for each thread that met them.
std::vector<std::vector<Key>> collect_keys(const Threads& threads, const KeySource& source);

class Vocabulary {
 public:
  // Column j is keys[j]. Segment s has the columns from starts[s] to starts[s + 1].
  Vocabulary(const Key* keys, const Index* starts, Index n_segments);

  Index n_segments() const { return Index(segments_.size()); }
  Index start(Index segment) const { return segments_[segment].start; }
  Index width(Index segment) const { return segments_[segment].width; }

  // Writes each known key's column within the segment, and returns how many there were.
  Index look_up(Index segment, const Key* keys, Index n, std::uint32_t* columns) const;

 private:
  // Both tables hold a column plus one. Small keys index the first, whose last entry is 0.
  struct Segment {
    Index start, width;
    std::vector<std::uint32_t> direct;
    KeyTable hashed;
  };
  std::vector<Segment> segments_;
};

// Counted rows, in the pieces that threads produced.
class Counts {
 public:
  // With `sublinear`, a count c is stored as 1 + ln(c).
  Counts(const Threads& threads, const KeySource& source, const Vocabulary& vocabulary,
         bool sublinear);

  const std::vector<Index>& row_starts() const { return row_starts_; }
  void move_to(const Threads& threads, std::int32_t* columns, float* values);

 private:
  struct Piece {
    Index first_row;
    std::vector<std::int32_t> columns;
    std::vector<float> values;
  };
  std::vector<Index> row_starts_;
  std::vector<Piece> pieces_;
};

}  // namespace serigraph::cpu
