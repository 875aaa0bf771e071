#include "cpu/raster.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/scratch.h"

namespace serigraph::cpu {
namespace {

class Painter {
 public:
  Painter(Index max_length, Index height, Index width)
      : heights_(max_length + 2),
        fractions_(width + kSlack + 1),
        samples_(fractions_.size()),
        pieces_(4 * (max_length / width + 2) * std::min(width, kSlack) + kSlack),
        tiles_(64 * (height + 16)),
        filled_(64 * (height / 16 + 2)) {
    canvas_.height = height;
    canvas_.width = width;
  }

  void draw(const Series& series, Index i, Index channel, const double* range, std::uint8_t* out) {
    const Index length = series.lengths[i];
    kernels().load_heights(series, i, channel, {range[0], range[1], canvas_.height},
                           heights_.data());
    // One sample is a level line, and the last column's last piece, of no width, reads one more.
    heights_[length + 1] = heights_[length] = heights_[length - 1];
    divide_columns(std::max<Index>(length - 1, 1));
    kernels().draw_area(canvas_, heights_.data(), out);
  }

 private:
  void divide_columns(Index n_steps) {
    canvas_.samples = samples_.data();
    canvas_.fractions = fractions_.data();
    canvas_.pieces = pieces_.data();
    canvas_.tiles = tiles_.data();
    canvas_.filled = filled_.data();
    if (n_steps == n_steps_) return;
    n_steps_ = n_steps;
    canvas_.ink_per_step = ink_per_step(canvas_.width, n_steps);
    canvas_.most_pieces = 0;
    for (Index column = 0; column < Index(samples_.size()); ++column) {
      const ColumnEdge edge(std::min(column, canvas_.width), canvas_.width, n_steps);
      samples_[column] = edge.sample;
      fractions_[column] = edge.fraction;
      if (column == 0) continue;
      const Index n_pieces = edge.sample - samples_[column - 1] + (edge.fraction > 0);
      canvas_.most_pieces = std::max(canvas_.most_pieces, n_pieces);
    }
  }

  Scratch<float> heights_, fractions_;
  Scratch<std::int32_t> samples_;
  Scratch<float> pieces_;
  Scratch<std::uint8_t> tiles_, filled_;
  Canvas canvas_{};
  Index n_steps_ = 0;
};

}  // namespace

void channel_ranges(const Threads& threads, const Series& series, double* out) {
  const Index n_channels = series.n_channels;
  const double cost = 0.2 * double(series.total_length * n_channels);
  parallel_each(threads, series.n_cases * n_channels, cost, [&](Index row) {
    kernels().channel_range(series, row / n_channels, row % n_channels, out + 2 * row);
  });
}

void draw_areas(const Threads& threads, const Series& series, const double* ranges, Index height,
                Index width, std::uint8_t* out) {
  const Index n_channels = series.n_channels;
  const double cost = 0.015 * double(n_channels * height) *
                      double(series.total_length + 2 * width * series.n_cases);
  parallel_for(threads, series.n_cases * n_channels, cost, [&]() -> Worker {
    return
        [&, painter = Painter(series.max_length, height, width)](Index image, Index end) mutable {
          for (; image < end; ++image) {
            const Index i = image / n_channels, channel = image % n_channels;
            double own[2];
            if (!ranges) kernels().channel_range(series, i, channel, own);
            painter.draw(series, i, channel, ranges ? ranges + 2 * channel : own,
                         out + image * height * width);
          }
        };
  });
}

}  // namespace serigraph::cpu
