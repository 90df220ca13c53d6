// 8-bit products on Hopper. A warpgroup has one strip of 64, 128 or 256 columns.
#pragma once

#include "tilegemm/arch/narrow_wgmma.cuh"
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/narrow/byte_mma.cuh"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/scale_queue.cuh"

namespace tilegemm::detail {

// If Promotes, each step's sums move to float, 128 columns at a time, while the other warpgroup multiplies.
template <class TileType, class Inputs, bool Promotes, bool Masked>
class ByteWgmmaProduct : public WgmmaProductDefaults {
  using A = typename Inputs::A;
  using B = typename Inputs::B;
  using Sum = typename Inputs::Sum;
  static constexpr int width = Promotes ? min(TileType::cols, 128) : TileType::cols;
  static constexpr int parts = TileType::cols / width;
  // Whether a part's columns have one scale. Otherwise the lanes hold those that vary along k between them.
  static constexpr bool shares_scale = !B::interleaves && (B::block_lines == whole || B::block_lines % width == 0);
  static constexpr int a_scales = A::varies_along_k ? 2 : 0;
  static constexpr int b_scales = !B::varies_along_k ? 0 : shares_scale ? parts : TileType::cols / warp_size;

 public:
  using Tile = TileType;

  using Params = Repair<ScaledEntries<A, Major::k>, ScaledEntries<B, Major::k>>;

  static constexpr bool overlaps_steps = !Promotes;
  static constexpr bool is_additive = std::is_same_v<Sum, float>;

  typename Tile::Sums sums[1] = {};

  // Brings a tile's first scales near, while the consumers are still busy with the tile before.
  static TILEGEMM_DEVICE void before_loading(const Params& params, bool of_a, const Work& work) {
    const auto prefetch = [&]<class F>(const BlockScales<F>& scales, int64_t first, int lines) {
      if constexpr (F::has_scales) {
        TILEGEMM_UNROLL
        for (int line = 0; line < lines; line += warp_size)
          arch::prefetch_to_l1(
              scales.scales_of(work.batch, first + line + Team<warp_size>::member()).at(work.first_step));
      }
    };
    of_a ? prefetch(params.a.scales, work.row, Tile::rows) : prefetch(params.b.scales, work.col, Tile::cols);
  }

  TILEGEMM_DEVICE void start(const Params& params, const Work& work, int warp) {
    fence_accumulators();
    step_ = work.first_step;
    if (work.steps == 0) return;
    if constexpr (a_scales > 0)
      a_.start(step_, [&](int i) { return params.a.scales.scales_of(work.batch, row_of(work, warp, i)); });
    // If the compiler saw that the lanes load the same, it would wait for the load to fill a uniform register.
    const int within = shares_scale ? Team<warp_size>::member_afresh() : 0;
    if constexpr (b_scales > 0)
      b_.start(step_, [&](int i) { return params.b.scales.scales_of(work.batch, held_col(work, i) + within); });
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their product as a template
  TILEGEMM_DEVICE void before_waiting() {
    if constexpr (a_scales > 0) a_.advance();
    if constexpr (b_scales > 0) b_.advance();
  }

  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& params, const Work& work, uint32_t a, uint32_t b, int /*plane_bytes*/,
                                  int warp) {
    if constexpr (Promotes) {
      // The last part of each step runs while the loop does its own work, and waits for the next stage.
      fence_accumulators();
      promote(parts - 1);
      TILEGEMM_UNROLL
      for (int i = 0; i < a_scales; ++i) {
        rows_[i] = gain * a_.at(i);
        if (Masked && !keeps_block(params.a.mask, row_of(work, warp, i), 1, step_)) rows_[i] = 0;
      }
      TILEGEMM_UNROLL
      for (int i = 0; i < b_scales; ++i) {
        cols_[i] = (a_scales == 0 ? gain : 1) * b_.at(i);
        if (Masked && !keeps_block(params.b.mask, held_col(work, i), shares_scale ? width : 1, step_)) cols_[i] = 0;
      }
      TILEGEMM_UNROLL
      for (int part = 0; part < parts; ++part) {
        multiply<false>(a, b + part * width * swizzle_bytes);
        if (part == parts - 1) break;
        arch::wait_for_wgmma_groups<0>();
        fence_accumulators();
        promote(part);
      }
      ++step_;
    } else {
      multiply<true>(a, b);
    }
  }

  TILEGEMM_DEVICE void fence_accumulators() { arch::pin(raw_); }

  // Applies the scales that serve all of k.
  TILEGEMM_DEVICE bool finish(const Params& params, const Round& work, int warp) {
    if constexpr (Promotes) promote(parts - 1);
    TILEGEMM_UNROLL
    for (int i = 0; !Promotes && i < width / 2; ++i) {
      if constexpr (is_additive) {
        sums[0][i] = arch::as_float(raw_[i]);
      } else {
        sums[0][i] = raw_[i];
      }
    }
    if constexpr (is_additive) {
      if (work.steps == 0) return true;
      if constexpr (of_rows || of_cols || gain != 1) scale_totals(params, work, warp);
      if constexpr (Masked || gain != 1) PlacedSums<Tile>{sums, warp}.repair(params, work);
    }
    return true;
  }

 private:
  // Whether the scales of that side serve all of k.
  static constexpr bool of_rows = A::has_scales && !A::varies_along_k;
  static constexpr bool of_cols = B::has_scales && !B::varies_along_k;
  static constexpr float gain = A::has_scales && B::has_scales && !(of_rows && of_cols) ? scale_gain : 1;

  // The factor of a side that has no such scales takes the gain out.
  TILEGEMM_DEVICE void scale_totals(const Params& params, const Work& work, int warp) {
    const int lane = Team<warp_size>::member_afresh();
    bool are_moderate = true;
    const auto note = [&](float scale) {
      are_moderate &= fabsf(scale) >= 0x1p-60F && fabsf(scale) <= 0x1p60F;
      return scale;
    };
    float rows[2];
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i)
      rows[i] = of_rows ? note(params.a.scales.scale(work.batch, row_of(work, warp, i), 0)) : 1 / gain;
    float cols[Tile::cols / warp_size];
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::cols / warp_size; ++i)
      cols[i] = of_cols   ? note(params.b.scales.scale(work.batch, work.col + i * warp_size + lane, 0))
                : of_rows ? 1 / gain
                          : 1;
    const auto multiply_in = [&]<class Real>(Real /*type*/) {
      TILEGEMM_UNROLL
      for (int j = 0; j < Tile::cols / 4; ++j) {
        const Real col = !of_cols || (B::block_lines == whole && !B::interleaves) ? cols[0] : scale_of_col(cols, j);
        TILEGEMM_UNROLL
        for (int i = 0; i < 2; ++i) {
          float& sum = sums[0][j / 2 * 4 + i * 2 + j % 2];
          sum = static_cast<float>(sum * (rows[i] * col));
        }
      }
    };
    // The product of two extreme factors may leave float's range.
    if (A::has_scales && B::has_scales && (of_rows || of_cols) && arch::any_in_warp(!are_moderate)) {
      multiply_in(0.0);
    } else {
      multiply_in(0.0F);
    }
  }

  static TILEGEMM_DEVICE int64_t row_of(const Work& work, int warp, int i) {
    return work.row + 16 * warp + 8 * i + Team<warp_size>::member() / 4;
  }

  static TILEGEMM_DEVICE int64_t held_col(const Work& work, int i) {
    return work.col + (shares_scale ? i * width : i * warp_size + Team<warp_size>::member());
  }

  // Of the lane's j-th column.
  static TILEGEMM_DEVICE float scale_of_col(const float* held, int j) {
    const int lane = j / 2 % 4 * 8 + j % 2 + Team<warp_size>::member() % 4 * 2;
    return arch::from_neighbour<warp_size>(held[j / 8], lane);
  }

  template <bool Accumulate>
  TILEGEMM_DEVICE void multiply(uint32_t a, uint32_t b) {
    using TA = typename A::Element;
    using TB = typename B::Element;
    arch::begin_wgmma_group();
    arch::multiply_bytes<TA, TB, Accumulate>(raw_, arch::tile_descriptor(a, 0), arch::tile_descriptor(b, 0));
    TILEGEMM_UNROLL
    for (int k = 32; k < byte_step; k += 32)
      arch::multiply_bytes<TA, TB, true>(raw_, arch::tile_descriptor(a, k), arch::tile_descriptor(b, k));
    arch::commit_wgmma_group();
  }

  TILEGEMM_DEVICE void promote(int part) {
    TILEGEMM_UNROLL
    for (int j = 0; j < width / 4; ++j) {
      const float col = b_scales == 0 ? 1 : shares_scale ? cols_[part] : scale_of_col(cols_, part * width / 4 + j);
      TILEGEMM_UNROLL
      for (int row = 0; row < 2; ++row) {
        const int i = j / 2 * 4 + row * 2 + j % 2;
        float& sum = sums[0][part * width / 2 + i];
        sum = fmaf(arch::as_float(raw_[i]), (a_scales == 0 ? 1 : rows_[row]) * col, sum);
      }
    }
    arch::pin(sums[0]);
  }

  Array<arch::ByteSum<typename A::Element>, width / 2> raw_ = {};
  ScaleQueue<A, 2, 1> a_;
  ScaleQueue<B, max(b_scales, 1), 1> b_;
  float rows_[2] = {};  // the scales of what is in raw_
  float cols_[max(b_scales, 1)] = {};
  int step_ = 0;
};

template <>
struct KernelFamily<Family::byte_wgmma> {
  template <KernelSpec S, class Links, class In = ByteInputsOf<S.signature>>
  using Kernel = LeanOrPersistent<ByteWgmmaProduct<WgmmaTile<arch::WgmmaBytes<typename In::Sum>, bytes_tile(S)>, In,
                                                   promotes_sums(S), S.signature.masked>,
                                  S, Links>;
};

}  // namespace tilegemm::detail
