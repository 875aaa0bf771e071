// The words of every stream in one launch. A warp takes a tile of one stream's windows in one case,
// and first copies the samples that they cover to shared memory.
#include "cuda/arithmetic.cuh"
#include "cuda/launch.cuh"

namespace serigraph::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kSpan = 2;
constexpr int kRoundWindows = kSpan * kWarp;  // that a warp computes at once
constexpr int kMostRounds = 8;
constexpr int kTileSamples = 1024;

// A signal once it is padded and reordered as x[0::d], x[1::d], ...
struct Reordered {
  Signal signal;
  float pad_value;
  unsigned padding, dilation;
  unsigned run, n_long;  // the first n_long runs have one sample more

  __device__ Reordered(const Series& series, Index i, const SfaTables& plan, const SfaSignal& own)
      : signal(series, i, own.channel, own.order),
        pad_value(own.pad_value),
        padding(unsigned(plan.options.padding)),
        dilation(unsigned(own.dilation)),
        run(unsigned(signal.length + 2 * padding) / dilation),
        n_long(unsigned(signal.length + 2 * padding) % dilation) {}

  __device__ float operator[](unsigned p) const {
    if (dilation > 1) {
      const unsigned in_long = n_long * (run + 1);
      const unsigned size = p < in_long ? run + 1 : run, q = p < in_long ? p : p - in_long;
      p = q % size * dilation + q / size + (p < in_long ? 0 : n_long);
    }
    const unsigned t = p - padding;
    return t < signal.length ? signal[t] : pad_value;  // the left padding wraps around
  }
};

// Not inlined, because the kernel has a loop over samples for every shape of bank.
__device__ __noinline__ float far_sample(const Reordered& x, unsigned p) { return x[p]; }

struct WordOutput {
  const Index* starts;
  void* words;
  int word_bytes;
  Word places[64];  // what each symbol is worth

  __device__ void write(Index at, Word word) const {
    if (word_bytes == 1) static_cast<std::uint8_t*>(words)[at] = std::uint8_t(word);
    if (word_bytes == 2) static_cast<std::uint16_t*>(words)[at] = std::uint16_t(word);
    if (word_bytes == 4) static_cast<std::uint32_t*>(words)[at] = std::uint32_t(word);
    if (word_bytes == 8) static_cast<Word*>(words)[at] = word;
  }
};

// One spare slot in every 32 spreads a window step over the banks of shared memory.
__device__ __forceinline__ unsigned skewed(unsigned p) { return p + p / kWarp; }

// Without InShared, for windows or steps too long for a tile, every sample is read from the series.
template <bool InShared>
__global__ void __launch_bounds__(kWarps* kWarp, InShared ? 8 : 1)
    sfa_words_kernel(Series series, SfaTables plan, Index n_streams, Index n_tiles,
                     int tile_windows, const __grid_constant__ WordOutput output) {
  __shared__ float tiles[kWarps][kTileSamples + kTileSamples / kWarp];
  const Index run = thread_number() / kWarp / n_tiles, i = run / n_streams;
  if (i >= series.n_cases) return;
  const SfaStream& stream = plan.streams[run % n_streams];
  const Index first = thread_number() / kWarp % n_tiles * tile_windows;
  const Index n_left = plan.n_windows(stream, series.lengths[i]) - first;
  if (n_left <= 0) return;

  const SfaSignal& own = plan.signals[stream.signal];
  const Reordered x(series, i, plan, own);
  const unsigned n = unsigned(lesser<Index>(n_left, tile_windows)), lane = threadIdx.x % kWarp;
  const unsigned origin = unsigned(first * own.step), step = unsigned(own.step);
  const unsigned n_samples = (n - 1) * step + stream.window;
  float* tile = tiles[threadIdx.x / kWarp];
  if constexpr (InShared) {
    for (unsigned p = lane; p < n_samples; p += kWarp) tile[skewed(p)] = x[origin + p];
    __syncwarp();
  }

  for (unsigned round = 0; round < n; round += kRoundWindows) {
    // Windows past the end repeat the last one, and are not written.
    unsigned offsets[kSpan] = {};
    float scales[kSpan] = {};
    Word words[kSpan] = {};
    const auto sample = [&](int j, int u) {
      if constexpr (InShared) {
        return tile[skewed(offsets[u] + j)];
      } else {
        return far_sample(x, origin + offsets[u] + j);
      }
    };
#pragma unroll
    for (int u = 0; u < kSpan; ++u) {
      offsets[u] = lesser(round + lane + u * kWarp, n - 1) * step;
      if (!plan.options.norm_std) continue;
      scales[u] = window_scale<ScalarOps>(stream, [&](int j) { return sample(j, u); });
    }
    const int alphabet_size = plan.options.alphabet_size;
    for (Index b = stream.first_bank; b < stream.end_bank; ++b) {
      const Bank& bank = plan.banks[b];
      float values[kBankSize][kSpan] = {};
      bank_components<kSpan>(bank, plan.taps, sample,
                             [&](int c, int u, float value) { values[c][u] = value; });
#pragma unroll
      for (int c = 0; c < kBankSize; ++c) {
        if (c >= bank.n_cosines + bank.n_sines) break;
        const float* edges = plan.edges + stream.first_edge + bank.slots[c] * (alphabet_size - 1);
#pragma unroll
        for (int u = 0; u < kSpan; ++u) {
          float value = values[c][u];
          if (plan.options.norm_std) {
            value = scale_component(stream, c == 0 ? bank.lead : 0.0f, value, scales[u]);
          }
          words[u] += append_symbol(0u, value, edges, alphabet_size) * output.places[bank.slots[c]];
        }
      }
    }
#pragma unroll
    for (int u = 0; u < kSpan; ++u) {
      const unsigned window = round + lane + u * kWarp;
      if (window < n) output.write(output.starts[run] + first + window, words[u]);
    }
  }
}

}  // namespace

void sfa_words(Stream stream, const Series& series, const SfaTables& plan, Index n_streams,
               Index most_windows, Index longest_window, Index longest_step, const Index* starts,
               int word_bytes, void* out) {
  require(plan.options.word_length <= 64, "a word must fit in 64 bits");
  WordOutput output{starts, out, word_bytes, {}};
  Word place = 1;
  for (int slot = plan.options.word_length; slot-- > 0; place *= plan.options.alphabet_size) {
    output.places[slot] = place;
  }
  // A warp takes as many rounds as its tile holds, which spreads the cost of setting it up.
  const Index n_rounds = ((kTileSamples - longest_window) / longest_step + 1) / kRoundWindows;
  const Index tile_windows = clamp<Index>(n_rounds, 1, kMostRounds) * kRoundWindows;
  const Index n_tiles = ceil_div(most_windows, tile_windows);
  const Index most_samples =
      (lesser(most_windows, tile_windows) - 1) * longest_step + longest_window;
  launch(stream, ceil_div(series.n_cases * n_streams * n_tiles, kWarps), kWarps * kWarp,
         most_samples <= kTileSamples ? sfa_words_kernel<true> : sfa_words_kernel<false>, series,
         plan, n_streams, n_tiles, tile_windows, output);
}

}  // namespace serigraph::cuda
