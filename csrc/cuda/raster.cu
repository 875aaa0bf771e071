// A block draws one image, a band of rows at a time. A thread draws a column of the band in shared
// memory, and the band, which is contiguous in the image, leaves in 16-byte stores.
#include "core/raster.h"
#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kMaxThreads = 256;
constexpr int kBandBytes = 24 * 1024;
constexpr int kRows = 8;  // pixels that share the cutting of a column's pieces

// The pieces of the line in one pixel column.
template <class T>
struct Column {
  const T* x;
  int last_sample;
  HeightScale scale;
  ColumnEdge left, right;
  float per_step;

  template <class Visit>
  __device__ __forceinline__ void for_each_piece(Visit visit) const {
    float from = scale(x[left.sample]), t0 = left.fraction;
    for (int s = left.sample; s < right.sample + (right.fraction > 0); ++s, t0 = 0) {
      const float to = scale(x[lesser(s + 1, last_sample)]);
      visit(Piece<float>::of(from, to, t0, s < right.sample ? 1.0f : right.fraction, per_step));
      from = to;
    }
  }
};

// Draws rows [bottom, top) of a column; `pixels` is the topmost of them.
template <class T>
__device__ void draw_column(const Column<T>& column, int bottom, int top, int width,
                            std::uint8_t* pixels) {
  float low = float(top), high = float(bottom);
  column.for_each_piece([&](const Piece<float>& piece) {
    low = fminf(low, piece.low);
    high = fmaxf(high, piece.high);
  });
  const int lowest = int(fmaxf(low, float(bottom))), highest = int(fminf(high, float(top - 1)));
  for (int row = bottom; row < top; ++row) pixels[(top - 1 - row) * width] = row < lowest ? 255 : 0;
  for (int row = lowest; row <= highest; row += kRows) {
    int ink[kRows] = {};
    column.for_each_piece([&](const Piece<float>& piece) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        ink[r] += int(piece.ink_in<ScalarOps>(float(row + r), float(row + r + 1)));
      }
    });
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (row + r <= highest)
        pixels[(top - 1 - row - r) * width] = std::uint8_t(grey_level(ink[r]));
    }
  }
}

// The least and greatest of x, known to the whole block.
template <class T>
__device__ void block_range(const T* x, int n, T* lows, T* highs, double* range) {
  T low = x[0], high = low;
  for (Index t = threadIdx.x; t < n; t += blockDim.x) {
    low = lesser(low, x[t]);
    high = greater(high, x[t]);
  }
  for (unsigned n_left = blockDim.x; n_left > 1; n_left = (n_left + 1) / 2) {
    if (threadIdx.x < n_left) {
      lows[threadIdx.x] = low;
      highs[threadIdx.x] = high;
    }
    __syncthreads();
    // Only the lower half goes on to write, and it has read only the upper half.
    const unsigned partner = threadIdx.x + (n_left + 1) / 2;
    if (partner < n_left) {
      low = lesser(low, lows[partner]);
      high = greater(high, highs[partner]);
    }
  }
  if (threadIdx.x == 0) {
    range[0] = low;
    range[1] = high;
  }
  __syncthreads();
}

template <class T>
__global__ void __launch_bounds__(kMaxThreads)
    draw_areas_kernel(Series series, const double* ranges, int height, int width,
                      std::uint8_t* out) {
  __shared__ uint4 band[kBandBytes / 16 + 1];
  __shared__ T lows[kMaxThreads], highs[kMaxThreads];
  __shared__ double own_range[2];
  const Index i = blockIdx.x / series.n_channels, channel = blockIdx.x % series.n_channels;
  const T* x = static_cast<const T*>(series.values) + series.start(i, channel);
  const int length = int(series.lengths[i]), n_steps = greater(length - 1, 1);
  if (!ranges) block_range(x, length, lows, highs, own_range);
  const double* range = ranges ? ranges + 2 * channel : own_range;
  const HeightScale scale(range[0], range[1], height);
  const float per_step = ink_per_step(width, n_steps);

  const int band_rows = kBandBytes / width;
  for (int top = height; top > 0; top -= band_rows) {
    const int bottom = greater(top - band_rows, 0), n_bytes = (top - bottom) * width;
    std::uint8_t* to = out + (Index(blockIdx.x) * height + height - top) * width;
    // The band is as far from a multiple of 16 as its place in the image is.
    const int offset = int(reinterpret_cast<std::uintptr_t>(to) % 16);
    std::uint8_t* pixels = reinterpret_cast<std::uint8_t*>(band) + offset;
    for (int c = threadIdx.x; c < width; c += blockDim.x) {
      const Column<T> column{
          x, length - 1, scale, {c, width, n_steps}, {c + 1, width, n_steps}, per_step};
      draw_column(column, bottom, top, width, pixels + c);
    }
    __syncthreads();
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
