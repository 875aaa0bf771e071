#include "cpu/sfa.h"

#include <algorithm>

#include "core/counts.h"
#include "cpu/kernels.h"
#include "cpu/scratch.h"

namespace serigraph::cpu {
namespace {

// One thread's signals for the case at hand.
//
// With a window step s, a signal is stored as s rows, row r holding every s-th sample from r. The
// same sample of successive windows is then contiguous, as it is without a step.
class SfaReader {
 public:
  SfaReader(const Series& series, const SfaPlan& plan)
      : series_(series),
        plan_(plan.tables()),
        padded_(series.max_length + 2 * plan_.options.padding),
        reordered_(padded_.size()),
        values_(plan_.options.word_length * kSfaTile) {
    Index size = 0;
    for (const SfaSignal& signal : plan.signals()) {
      const Index length = plan_.padded_length(signal, series.max_length);
      const Index step = std::clamp<Index>(length, 1, signal.step);
      Layout layout{size, ceil_div(length, step), {}};
      for (Index j = 0; j < std::min<Index>(signal.longest_window, length); ++j) {
        layout.offsets.push_back(j % step * layout.row_size + j / step);
      }
      size += round_up(step * layout.row_size, 16);
      layouts_.push_back(std::move(layout));
    }
    signals_.resize(size + kSlack);
  }

  void load(Index i) {
    length_ = series_.lengths[i];
    const Index padding = plan_.options.padding;
    for (std::size_t s = 0; s < layouts_.size(); ++s) {
      const SfaSignal& signal = plan_.signals[s];
      const Index n = plan_.padded_length(signal, length_);
      float* const home = signals_.data() + layouts_[s].start;
      float* x = signal.dilation == 1 && signal.step == 1 ? home : padded_.data();
      kernels().load_signal(series_, i, signal.channel, signal.order, x + padding);
      std::fill_n(x, padding, signal.pad_value);
      std::fill_n(x + n - padding, padding, signal.pad_value);
      if (signal.dilation > 1) {
        x = deal(x, n, signal.dilation, 0, signal.step == 1 ? home : reordered_.data());
      }
      if (signal.step > 1) deal(x, n, signal.step, layouts_[s].row_size, home);
    }
  }

  // Calls take(t, n, values) for each tile of a stream's windows, and returns their number.
  template <class Take>
  Index components(Index s, Take take) {
    const SfaStream& stream = plan_.streams[s];
    const Layout& layout = layouts_[stream.signal];
    const Index n_windows = plan_.n_windows(stream, length_);
    for (Index t = 0; t < n_windows; t += kSfaTile) {
      const Index n = std::min(kSfaTile, n_windows - t);
      kernels().sfa_components(plan_, stream, signals_.data() + layout.start + t,
                               layout.offsets.data(), n, values_.data());
      take(t, n, values_.data());
    }
    return n_windows;
  }

  Index words(Index s, Word* out) {
    return components(s, [&](Index t, Index n, const float* values) {
      kernels().sfa_words(plan_, plan_.streams[s], values, n, out + t);
    });
  }

  Index most_windows() const { return Index(padded_.size()); }

 private:
  struct Layout {
    Index start;
    Index row_size;
    std::vector<Index> offsets;  // of each sample of a window, from its first
  };

  // Writes x[0::step], x[1::step], ..., row_size apart, or end to end if that is 0.
  static float* deal(const float* x, Index n, Index step, Index row_size, float* out) {
    float* to = out;
    for (Index r = 0; r < std::min(step, n); ++r) {
      if (row_size) to = out + r * row_size;
      for (Index t = r; t < n; t += step) *to++ = x[t];
    }
    return out;
  }

  const Series& series_;
  SfaTables plan_;
  std::vector<Layout> layouts_;
  Scratch<float> signals_, padded_, reordered_, values_;
  Index length_ = 0;
};

double cost(const Series& series, const SfaPlan& plan) {
  const SfaTables tables = plan.tables();
  double per_point = 0;
  for (Index s = 0; s < plan.n_streams(); ++s) {
    const SfaStream& stream = tables.streams[s];
    const double per_window = 0.5 + 0.006 * stream.window * tables.options.word_length;
    per_point += per_window / double(tables.signals[stream.signal].step);
  }
  return per_point * double(series.total_length) + 50.0 * double(series.n_cases * plan.n_streams());
}

template <class T>
void narrow(const Word* words, Index n, void* out, Index start) {
  std::copy_n(words, n, static_cast<T*>(out) + start);
}

}  // namespace

void sfa_words(const Threads& threads, const Series& series, const SfaPlan& plan,
               const Index* starts, int word_bytes, void* out) {
  const auto write = word_bytes == 1   ? narrow<std::uint8_t>
                     : word_bytes == 2 ? narrow<std::uint16_t>
                     : word_bytes == 4 ? narrow<std::uint32_t>
                                       : narrow<Word>;
  parallel_for(threads, series.n_cases, cost(series, plan), [&]() -> Worker {
    SfaReader reader(series, plan);
    Scratch<Word> words(reader.most_windows());
    return [&, reader = std::move(reader), words = std::move(words)](Index i, Index end) mutable {
      for (; i < end; ++i) {
        reader.load(i);
        for (Index channel = 0; channel < series.n_channels; ++channel) {
          const Index n = reader.words(channel, words.data());
          write(words.data(), n, out, starts[i] * series.n_channels + channel * n);
        }
      }
    };
  });
}

void sfa_components(const Threads& threads, const Series& series, const SfaPlan& plan,
                    const Index* starts, float* out) {
  const Index length = plan.tables().options.word_length, total = starts[series.n_cases];
  parallel_for(threads, series.n_cases, cost(series, plan), [&]() -> Worker {
    return [&, reader = SfaReader(series, plan)](Index i, Index end) mutable {
      for (; i < end; ++i) {
        reader.load(i);
        for (Index channel = 0; channel < series.n_channels; ++channel) {
          reader.components(channel, [&](Index t, Index n, const float* values) {
            for (Index c = 0; c < length; ++c) {
              float* row = out + (channel * length + c) * total;
              std::copy_n(values + c * kSfaTile, n, row + starts[i] + t);
            }
          });
        }
      }
    };
  });
}

KeySource bag_keys(const Series& series, const SfaPlan& plan, const BagOptions& options) {
  const Index group = options.merge_channels ? plan.n_channels() : 1;
  const Index n_groups = plan.n_streams() / group, n_grams = options.bigrams ? 2 : 1;
  const SfaOptions sfa = plan.tables().options;
  Word n_words = 1;
  for (int s = 0; s < sfa.word_length; ++s) n_words *= sfa.alphabet_size;

  const auto make_reader = [=, &series, &plan]() -> KeyReader {
    SfaReader reader(series, plan);
    Scratch<Word> words(group * reader.most_windows()), pairs(options.bigrams ? words.size() : 0);
    return [=, reader = std::move(reader), words = std::move(words), pairs = std::move(pairs)](
               Index i, KeySink& sink) mutable {
      reader.load(i);
      for (Index g = 0; g < n_groups; ++g) {
        Index n_unigrams = 0, n_bigrams = 0;
        for (Index s = g * group; s < (g + 1) * group; ++s) {
          Word* own = words.data() + n_unigrams;
          Index n = reader.words(s, own);
          if (options.numerosity_reduction && n > 0) {
            Index kept = 1;
            Word last = own[0];
            for (Index t = 1; t < n; ++t) {
              const Word word = own[kept] = own[t];
              kept += word != last;
              last = word;
            }
            n = kept;
          }
          n_unigrams += n;
          for (Index t = 1; options.bigrams && t < n; ++t) {
            pairs[n_bigrams++] = bigram_key(own[t - 1], own[t], n_words);
          }
        }
        sink.take(g * n_grams, words.data(), n_unigrams);
        if (options.bigrams) sink.take(g * n_grams + 1, pairs.data(), n_bigrams);
      }
    };
  };
  return {series.n_cases, n_groups * n_grams, 3.0 * double(n_grams) * cost(series, plan),
          make_reader};
}

}  // namespace serigraph::cpu
