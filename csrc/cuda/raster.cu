// A block draws one image, a band of rows at a time, in shared memory. The band is contiguous in
// the image, and leaves in 16-byte stores.
//
// Most pixels are plain fill. The line crosses few rows in one column and many in the next, so the
// crossed pixels are listed in short runs, which the threads then share evenly.
#include "core/raster.h"
#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kMaxThreads = 256;
constexpr int kBandBytes = 24 * 1024;
constexpr int kKeptHeights = 1024;
constexpr int kRunRows = 8;  // pixels that share the cutting of a column's pieces
// A run is 16 bits: its column in a strip of kMaxThreads, and its number in that column.
constexpr int kMaxBandRows = kRunRows * 65536 / kMaxThreads;
constexpr int kMaxRuns = kBandBytes / kRunRows + kMaxThreads;

// Where a pixel column lies among the samples, and which of a band's rows the line crosses in it.
struct alignas(8) Column {
  std::int32_t first_sample, last_sample;
  float first_fraction, last_fraction;
  int lowest, highest;
};

template <class T>
struct Line {
  const T* x;
  int last_sample;
  HeightScale scale;
  float per_step;
  const float* heights;  // the scaled samples, if there is room to keep them

  __device__ __forceinline__ float height(int s) const {
    return heights ? heights[s] : scale(x[s]);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_piece(const Column& column, Visit visit) const {
    float from = height(column.first_sample), t0 = column.first_fraction;
    const int end = column.last_sample + (column.last_fraction > 0);
    for (int s = column.first_sample; s < end; ++s, t0 = 0) {
      const float to = height(lesser(s + 1, last_sample));
      const float t1 = s < column.last_sample ? 1.0f : column.last_fraction;
      visit(Piece<float>::of(from, to, t0, t1, per_step));
      from = to;
    }
  }

  // Describes column c in rows [bottom, top).
  __device__ Column column(int c, int width, int bottom, int top) const {
    const int n_steps = greater(last_sample, 1);
    const ColumnEdge left(c, width, n_steps), right(c + 1, width, n_steps);
    Column column{left.sample, right.sample, left.fraction, right.fraction, 0, 0};
    float low = float(top), high = float(bottom);
    for_each_piece(column, [&](const Piece<float>& piece) {
      low = fminf(low, piece.low);
      high = fmaxf(high, piece.high);
    });
    column.lowest = int(fmaxf(low, float(bottom)));
    column.highest = int(fminf(high, float(top - 1)));
    return column;
  }

  // Draws the run from `row` up. `pixel` is its first, and the next lies `width` bytes before.
  __device__ void draw_run(const Column& column, int row, int width, std::uint8_t* pixel) const {
    int ink[kRunRows] = {};
    for_each_piece(column, [&](const Piece<float>& piece) {
#pragma unroll
      for (int r = 0; r < kRunRows; ++r) {
        ink[r] += int(piece.ink_in<ScalarOps>(float(row + r), float(row + r + 1)));
      }
    });
#pragma unroll
    for (int r = 0; r < kRunRows; ++r) {
      if (row + r <= column.highest) pixel[-r * width] = std::uint8_t(grey_level(ink[r]));
    }
  }
};

// The scale on which x just fills the image. The whole block calls this, once.
template <class T>
__device__ HeightScale own_scale(const T* x, int n, int height) {
  __shared__ T lows[kMaxThreads / kWarp], highs[kMaxThreads / kWarp];
  T low = x[0], high = low;
  for (unsigned t = threadIdx.x; t < unsigned(n); t += blockDim.x) {
    low = lesser(low, x[t]);
    high = greater(high, x[t]);
  }
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    low = lesser(low, __shfl_xor_sync(~0u, low, distance));
    high = greater(high, __shfl_xor_sync(~0u, high, distance));
  }
  if (threadIdx.x % kWarp == 0) {
    lows[threadIdx.x / kWarp] = low;
    highs[threadIdx.x / kWarp] = high;
  }
  __syncthreads();
  for (unsigned warp = 0; warp < blockDim.x / kWarp; ++warp) {
    low = lesser(low, lows[warp]);
    high = greater(high, highs[warp]);
  }
  return HeightScale(low, high, height);
}

template <class T>
__global__ void __launch_bounds__(kMaxThreads)
    draw_areas_kernel(Series series, const double* ranges, int height, int width,
                      std::uint8_t* out) {
  __shared__ uint4 band[kBandBytes / 16 + 1];
  __shared__ Column columns[kMaxThreads];
  __shared__ std::uint16_t runs[kMaxRuns];
  __shared__ unsigned n_runs;
  __shared__ float heights[kKeptHeights];
  const unsigned n_channels = unsigned(series.n_channels);
  const unsigned i = blockIdx.x / n_channels, channel = blockIdx.x % n_channels;
  const T* x = static_cast<const T*>(series.values) + series.start(i, channel);
  const int length = int(series.lengths[i]);
  const HeightScale scale = ranges
                                ? HeightScale(ranges[2 * channel], ranges[2 * channel + 1], height)
                                : own_scale(x, length, height);
  const bool keeps_heights = length <= kKeptHeights;
  for (int t = threadIdx.x; keeps_heights && t < length; t += blockDim.x) heights[t] = scale(x[t]);
  const Line<T> line{x, length - 1, scale, ink_per_step(width, greater(length - 1, 1)),
                     keeps_heights ? heights : nullptr};

  const int band_rows = lesser(kBandBytes / width, kMaxBandRows);
  for (int top = height; top > 0; top -= band_rows) {
    const int bottom = greater(top - band_rows, 0), n_bytes = (top - bottom) * width;
    std::uint8_t* to = out + (Index(blockIdx.x) * height + height - top) * width;
    // The band is as far from a multiple of 16 as its place in the image is.
    const int offset = int(reinterpret_cast<std::uintptr_t>(to) % 16);
    std::uint8_t* pixels = reinterpret_cast<std::uint8_t*>(band) + offset;
    for (int w = threadIdx.x; 16 * w < offset + n_bytes; w += blockDim.x) band[w] = uint4{};

    for (int strip = 0; strip < width; strip += blockDim.x) {
      const auto pixel = [&](int c, int row) {
        return pixels + (top - 1 - row) * width + strip + c;
      };
      if (threadIdx.x == 0) n_runs = 0;
      __syncthreads();
      if (const int c = threadIdx.x; strip + c < width) {
        const Column column = columns[c] = line.column(strip + c, width, bottom, top);
#pragma unroll 8
        for (int row = bottom; row < column.lowest; ++row) *pixel(c, row) = 255;
        const int n_own = (column.highest - column.lowest + kRunRows) / kRunRows;
        const unsigned first = atomicAdd(&n_runs, unsigned(n_own));
        for (int k = 0; k < n_own; ++k) runs[first + k] = std::uint16_t(k * kMaxThreads + c);
      }
      __syncthreads();
      for (unsigned run = threadIdx.x; run < n_runs; run += blockDim.x) {
        const int c = runs[run] % kMaxThreads;
        const Column column = columns[c];
        const int row = column.lowest + runs[run] / kMaxThreads * kRunRows;
        line.draw_run(column, row, width, pixel(c, row));
      }
      __syncthreads();
    }

    const int head = lesser(-offset & 15, n_bytes), n_wide = (n_bytes - head) / 16;
    for (int w = threadIdx.x; w < n_wide; w += blockDim.x) {
      reinterpret_cast<uint4*>(to + head)[w] = band[(offset + head) / 16 + w];
    }
    if (int(threadIdx.x) < n_bytes - 16 * n_wide) {
      const int p = int(threadIdx.x) < head ? threadIdx.x : threadIdx.x + 16 * n_wide;
      to[p] = pixels[p];
    }
    __syncthreads();
  }
}

}  // namespace

void draw_areas(Stream stream, const Series& series, const double* ranges, Index height,
                Index width, std::uint8_t* out) {
  static_assert(kMaxImageSide <= kBandBytes);
  launch(stream, series.n_cases * series.n_channels,
         int(lesser<Index>(round_up(width, kWarp), kMaxThreads)),
         series.is_double ? draw_areas_kernel<double> : draw_areas_kernel<float>, series, ranges,
         height, width, out);
}

}  // namespace serigraph::cuda
