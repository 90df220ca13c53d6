// Rounds a matrix to codes, and computes its blocks' scales first if they are automatic.
#pragma once

#include "tilegemm/arch/narrow_mma.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/schedule/group_schedule.hpp"
#include "tilegemm/tile/block_scales.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// Here the codes are row-major, and F's lines are their rows.
template <class In, class F, QuantizePass Pass>
struct QuantizeKernel {
  using T = typename F::Element;
  using S = typename BlockScales<F>::S;

  static constexpr Target needs{75};
  using Patches = QuantizePatches;
  static constexpr int threads = Patches::threads;
  static constexpr int blocks_per_sm = sizeof(In) == 2 ? 4 : 3;

  static constexpr int width = 16;
  static constexpr int patch_rows = Patches::rows;
  static constexpr int patch_cols = Patches::cols;
  static constexpr int lanes_across = patch_cols / width;
  static constexpr int lanes_down = warp_size / lanes_across;
  static constexpr int rows_per_lane = patch_rows / lanes_down;

  struct Params {
    DeviceMatrix<const In> from;
    bool transposes;
    DeviceMatrix<uint8_t> to;
    BlockScales<F> scales;
    Patches patches;
    Cut cut;
    GroupTable table;
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* /*shared*/) {
    constexpr int64_t warps = threads / warp_size;
    const int lane = Team<warp_size>::member();
    arch::wait_for_previous_kernel();
    Patches patches = params.patches;
    if (params.cut == Cut::m) patches.window.rows = params.table.of_all();
    if (params.cut == Cut::n) patches.window.cols = params.table.of_all();
    const auto [rows, cols] = patches.window;
    for (int64_t index = arch::block_index() * warps + arch::thread_index() / warp_size; index < patches.count();
         index += arch::block_count() * warps) {
      const int64_t band = index / patches.across();
      const int batch = small_quotient(band, patches.down());
      const int64_t top = (band - int64_t{batch} * patches.down()) * patch_rows + lane / lanes_across;
      const int64_t left = (index - band * patches.across()) * patch_cols + lane % lanes_across * width;
      Run runs[rows_per_lane];
      TILEGEMM_UNROLL
      for (int i = 0; i < rows_per_lane; ++i) {
        const int64_t row = top + i * lanes_down;
        runs[i] = {{rows.first + row, cols.first + left, batch},
                   row < rows.count ? static_cast<int>(clamp<int64_t>(cols.count - left, 0, width)) : 0,
                   {}};
      }
      if constexpr (Pass != QuantizePass::clear) load(params, runs);
      if constexpr (Pass == QuantizePass::measure) {
        measure(params, runs);
      } else {
        TILEGEMM_UNROLL
        for (const Run& run : runs) Pass == QuantizePass::clear ? clear(params, run) : encode(params, run);
      }
    }
  }

 private:
  // The columns of a patch that are sure to share a scale, and its rows.
  static constexpr int shared_cols = F::block_depth == whole ? patch_cols : gcd(F::block_depth, patch_cols);
  static constexpr int shared_rows = F::block_lines == whole || F::block_lines % patch_rows == 0 ? patch_rows : 1;
  static constexpr int together = min(shared_cols, width);

  // A lane's neighbours in one row, with zeros past `count`.
  struct Run {
    Coord at;
    int count;
    Array<In, width> values;
  };

  // One branch for all the runs, or each would wait for the one before.
  static TILEGEMM_DEVICE void load(const Params& params, Run (&runs)[rows_per_lane]) {
    const int64_t down = params.transposes ? 1 : params.from.ld;
    const int64_t across = params.transposes ? params.from.ld : 1;
    const auto [row, col, batch] = runs[0].at;
    const In* const first = params.from.of_batch(static_cast<int>(batch));
    const auto from = [&](int i) { return first + (row + i * lanes_down) * down + col * across; };
    if (!params.transposes && runs[rows_per_lane - 1].count == width &&
        rows_aligned(from(0), lanes_down * down, vector_bytes)) {
      TILEGEMM_UNROLL
      for (int i = 0; i < rows_per_lane; ++i) runs[i].values = arch::load_array<width>(from(i));
      return;
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < rows_per_lane * width; ++i) {
      if (i % width < runs[i / width].count) runs[i / width].values[i % width] = from(i / width)[i % width * across];
    }
  }

  static TILEGEMM_DEVICE S* scale_at(const Params& params, const Run& run, int j) {
    return const_cast<S*>(params.scales.scales_of(static_cast<int>(run.at.batch), run.at.row)
                              .at(block_of<F::block_depth>(run.at.col + j)));
  }

  static TILEGEMM_DEVICE float peak_of(const Run& run, int first) {
    float peak = 0;
    TILEGEMM_UNROLL
    for (int j = first; j < first + together; ++j) peak = fmaxf(peak, size_for_scale<T>(convert<float>(run.values[j])));
    return peak;
  }

  static TILEGEMM_DEVICE float peak_of_lanes(float peak, int distance, int end) {
    TILEGEMM_UNROLL
    for (; distance < end; distance *= 2) peak = fmaxf(peak, arch::swap_lanes(peak, distance));
    return peak;
  }

  static TILEGEMM_DEVICE void clear(const Params& params, const Run& run) {
    if (run.at.row % F::block_lines != 0) return;
    for (int j = 0; j < run.count; j += together) {
      if ((run.at.col + j) % F::block_depth == 0) *scale_at(params, run, j) = scale_for<S, T>(0);
    }
  }

  static TILEGEMM_DEVICE void measure(const Params& params, const Run (&runs)[rows_per_lane]) {
    constexpr int step = shared_rows == 1 ? 1 : rows_per_lane;
    TILEGEMM_UNROLL
    for (int i = 0; i < rows_per_lane; i += step) {
      TILEGEMM_UNROLL
      for (int j = 0; j < width; j += together) {
        float peak = 0;
        TILEGEMM_UNROLL
        for (int below = 0; below < step; ++below) peak = fmaxf(peak, peak_of(runs[i + below], j));
        peak =
            peak_of_lanes(peak_of_lanes(peak, 1, shared_cols / width), lanes_across, shared_rows == 1 ? 0 : warp_size);
        if (j < runs[i].count && (runs[i].at.col + j) % shared_cols == 0 && runs[i].at.row % shared_rows == 0)
          arch::raise_bits(scale_at(params, runs[i], j), scale_for<S, T>(peak));
      }
    }
  }

  static TILEGEMM_DEVICE void encode(const Params& params, const Run& run) {
    const auto batch = static_cast<int>(run.at.batch);
    Array<float, width> numbers;
    TILEGEMM_UNROLL
    for (int first = 0; first < width; first += together) {
      const float peak = peak_of(run, first);
      float scale = 1;
      float zero = 0;
      if constexpr (Pass == QuantizePass::measure_and_encode) {
        const S fitted = scale_for<S, T>(peak_of_lanes(peak, 1, shared_cols / width));
        if (first < run.count && (run.at.col + first) % shared_cols == 0) *scale_at(params, run, first) = fitted;
        scale = Scales<S>::value(fitted);
      } else if (first < run.count) {
        scale = params.scales.scale(batch, run.at.row, run.at.col + first);
        zero = params.scales.zero(batch, run.at.row, run.at.col + first);
      }
      TILEGEMM_UNROLL
      for (int j = first; j < first + together; ++j) numbers[j] = convert<float>(run.values[j]);
      if constexpr (F::has_scales) BlockDivisor{scale, peak}.divide<together>(&numbers[first]);
      TILEGEMM_UNROLL
      for (int j = first; F::has_zeros && j < first + together; ++j) numbers[j] += zero;
    }
    Array<std::conditional_t<F::packed == 1, uint16_t, uint8_t>, width / 2> pairs;
    TILEGEMM_UNROLL
    for (int j = 0; j < width; j += 2) pairs[j / 2] = encode_pair<T>(numbers[j], numbers[j + 1]);
    const auto bytes = arch::bit_cast<Array<uint8_t, width / F::packed>>(pairs);
    if (run.count == 0) return;
    uint8_t* const to = params.to.of_batch(batch) + run.at.row * params.to.ld + run.at.col / F::packed;
    if (run.count == width && rows_aligned(to, 0, sizeof bytes)) return arch::store_array(to, bytes);
    TILEGEMM_UNROLL
    for (int j = 0; j < width; j += F::packed) {
      // The other half of a last byte is not the view's.
      if (j < run.count)
        to[j / F::packed] = j + F::packed <= run.count ? bytes[j / F::packed]
                                                       : (to[j / F::packed] & 0xF0) | (bytes[j / F::packed] & 15);
    }
  }
};

// The variant is the pass.
template <>
struct KernelFamily<Family::quantize> {
  template <KernelSpec S, class Links>
  using Kernel = QuantizeKernel<TypeOf<S.signature.a.element>, FormatOf<S.signature.c.format>,
                                static_cast<QuantizePass>(S.variant)>;
};

}  // namespace tilegemm::detail
