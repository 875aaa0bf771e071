#include "cpu/raster.h"

#include <algorithm>

#include "bindings/common.h"
#include "core/raster.h"

namespace serigraph::bindings {
namespace {

void require_samples(const Series& series) {
  require(std::count(series.lengths, series.lengths + series.n_cases, 0) == 0, "a case is empty");
}

Array<double> channel_ranges(const py::handle& batch, int n_threads) {
  const SeriesArgument series(batch);
  require_samples(*series);
  Array<double> ranges({series->n_cases, series->n_channels, Index(2)});
  double* out = ranges.mutable_data();
  cpu::channel_ranges(Job(n_threads).threads, *series, out);
  return ranges;
}

void draw_areas(const py::handle& batch, const std::optional<Array<double>>& ranges,
                Array<std::uint8_t> images, int n_threads) {
  const SeriesArgument series(batch);
  require_samples(*series);
  require_shape(images, {series->n_cases, series->n_channels, kAny, kAny},
                "out has the wrong shape");
  if (ranges) require_shape(*ranges, {series->n_channels, 2}, "ranges must have a row a channel");
  const Index height = images.shape(2), width = images.shape(3);
  require(is_image_size(height, width), "the image size is out of range");
  const double* limits = ranges ? ranges->data() : nullptr;
  std::uint8_t* out = images.mutable_data();
  cpu::draw_areas(Job(n_threads).threads, *series, limits, height, width, out);
}

}  // namespace

void bind_raster(py::module_& module) {
  module.def("channel_ranges", channel_ranges);
  module.def("draw_areas", draw_areas, "series"_a, "ranges"_a, "out"_a.noconvert(), "n_threads"_a);
}

}  // namespace serigraph::bindings
