// 8-bit products on Hopper. A warpgroup has one strip of up to 256 columns.
#pragma once

#include "tilegemm/arch/narrow_wgmma.cuh"
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/method/narrow/byte_mma.cuh"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/scale_queue.cuh"

namespace tilegemm::detail {

// An A that the instruction reads from the stage. A step has so many `blocks` of its scales.
template <class A, class B>
struct StagedBytes {
  static constexpr int blocks = 1;
  static constexpr bool has_bare_loop = false;
  using Queue = ScaleQueue<A, 2, 1>;  // for the numbers of a lane's two lines

  static TILEGEMM_DEVICE void start(int /*step*/, const auto& /*zeros_of_line*/) {}
  static TILEGEMM_DEVICE void advance() {}
  static TILEGEMM_DEVICE void read(uint32_t /*a*/, int /*block*/, int /*warp*/) {}

  // Starts one block's instructions on one part of the columns, as a group.
  template <int Width, bool Accumulate>
  static TILEGEMM_DEVICE void multiply(auto& sums, uint32_t a, uint32_t b, int /*block*/, int /*part*/) {
    using TA = typename A::Element;
    using TB = typename B::Element;
    arch::begin_wgmma_group();
    arch::multiply_bytes<TA, TB, Accumulate>(sums, arch::tile_descriptor(a, 0), arch::tile_descriptor(b, 0));
    TILEGEMM_UNROLL
    for (int k = 32; k < byte_step; k += 32)
      arch::multiply_bytes<TA, TB, true>(sums, arch::tile_descriptor(a, k), arch::tile_descriptor(b, k));
    arch::commit_wgmma_group();
  }
};

// If Promotes, each block's sums move to float, at most 128 columns at a time, while the other warpgroups multiply.
// Left brings A to the instructions.
template <class TileType, class Inputs, class Left, bool Promotes, bool Masked, bool GathersA, bool GathersB>
class ByteWgmmaProduct : public WgmmaProductDefaults {
  using A = typename Inputs::A;
  using B = typename Inputs::B;
  using Sum = typename Inputs::Sum;
  static constexpr int width = Promotes && TileType::cols > 128 ? TileType::cols / 2 : TileType::cols;
  static constexpr int parts = TileType::cols / width;
  // Whether a part's columns have one scale. Otherwise the lanes hold those that vary along k between them.
  static constexpr bool shares_scale = !B::interleaves && (B::block_lines == whole || B::block_lines % width == 0);
  static constexpr int a_scales = A::varies_along_k ? 2 : 0;
  static constexpr int cols_per_lane = ceil_div(TileType::cols, warp_size);
  static constexpr int b_scales = !B::varies_along_k ? 0 : shares_scale ? parts : cols_per_lane;

 public:
  using Tile = TileType;

  using Params = Repair<ScaledEntries<A, Major::k, GathersA>, ScaledEntries<B, Major::k, GathersB>>;

  static constexpr bool overlaps_steps = !Promotes;
  static constexpr bool has_bare_loop = Left::has_bare_loop;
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
    left_.start(step_, [&](int i) { return params.a.scales.zeros_of(work.batch, row_of(work, warp, i)); });
    // If the compiler saw that the lanes load the same, it would wait for the load to fill a uniform register.
    const int within = shares_scale ? Team<warp_size>::member_afresh() : 0;
    if constexpr (b_scales > 0)
      b_.start(step_, [&](int i) { return params.b.scales.scales_of(work.batch, held_col(work, i) + within); });
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their product as a template
  TILEGEMM_DEVICE void before_waiting() {
    if constexpr (a_scales > 0) a_.advance();
    if constexpr (b_scales > 0) b_.advance();
    left_.advance();
  }

  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& params, const Work& work, uint32_t a, uint32_t b, int /*plane_bytes*/,
                                  int warp) {
    if constexpr (Promotes) {
      TILEGEMM_UNROLL
      for (int block = 0; block < Left::blocks; ++block) {
        // The last part of each step runs while the loop does its own work, and waits for the next stage.
        if (block > 0) arch::wait_for_wgmma_groups<0>();
        fence_accumulators();
        left_.read(a, block, warp);
        promote(parts - 1, rows_);
        take_scales(params, work, block, warp);
        if constexpr (A::has_zeros) apply_zeros(b, block);
        TILEGEMM_UNROLL
        for (int part = 0; part < parts; ++part) {
          left_.template multiply<width, false>(raw_, a, b + part * width * swizzle_bytes, block, part);
          if (part == parts - 1) break;
          arch::wait_for_wgmma_groups<0>();
          fence_accumulators();
          promote(part, rows_);
        }
      }
      ++step_;
    } else {
      left_.template multiply<width, true>(raw_, a, b, 0, 0);
    }
  }

  TILEGEMM_DEVICE void fence_accumulators() { arch::pin(raw_); }

  // Applies the scales that serve all of k.
  TILEGEMM_DEVICE bool finish(const Params& params, const Round& work, int warp) {
    if constexpr (Promotes) promote(parts - 1, rows_);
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
      if constexpr (Masked || gain != 1 || A::has_zeros) PlacedSums<Tile>{sums, warp}.repair(params, work);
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
    float cols[cols_per_lane];
    TILEGEMM_UNROLL
    for (int i = 0; i < cols_per_lane; ++i)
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

  // The scale of the lane's j-th column.
  static TILEGEMM_DEVICE float scale_of_col(const float* held, int j) {
    const int lane = j / 2 % 4 * 8 + j % 2 + Team<warp_size>::member() % 4 * 2;
    return arch::from_neighbour<warp_size>(held[j / 8], lane);
  }

  TILEGEMM_DEVICE void take_scales(const Params& params, const Work& work, int block, int warp) {
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) {
      rows_[i] = a_scales == 0 ? 1 : gain * a_.at(i, block);
      if (Masked && a_scales > 0 && !keeps_block(params.a.mask, row_of(work, warp, i), 1, step_)) rows_[i] = 0;
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < b_scales; ++i) {
      cols_[i] = (a_scales == 0 ? gain : 1) * b_.at(i);
      if (Masked && !keeps_block(params.b.mask, held_col(work, i), shares_scale ? width : 1, step_)) cols_[i] = 0;
    }
  }

  // Does what Left leaves of the zero points. An amount off every weight of a line is that much of each column's sum.
  TILEGEMM_DEVICE void apply_zeros(uint32_t b, int block) {
    const float rests[2] = {left_.rest_of_zero(0, block), left_.rest_of_zero(1, block)};
    if (arch::any_in_warp(rests[0] != 0 || rests[1] != 0)) {
      TILEGEMM_UNROLL
      for (int part = 0; part < parts; ++part) {
        Left::template sum_columns<width>(raw_, b + part * width * swizzle_bytes, block);
        promote(part, {-rests[0] * rows_[0], -rests[1] * rows_[1]});
      }
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) rows_[i] *= left_.sign_of(i, block);
  }

  TILEGEMM_DEVICE void promote(int part, const float (&rows)[2]) {
    TILEGEMM_UNROLL
    for (int j = 0; j < width / 4; ++j) {
      const float col = b_scales == 0 ? 1 : shares_scale ? cols_[part] : scale_of_col(cols_, part * width / 4 + j);
      TILEGEMM_UNROLL
      for (int row = 0; row < 2; ++row) {
        const int i = j / 2 * 4 + row * 2 + j % 2;
        float& sum = sums[0][part * width / 2 + i];
        sum = fmaf(arch::as_float(raw_[i]), (a_scales == 0 && !A::has_zeros ? 1 : rows[row]) * col, sum);
      }
    }
    arch::pin(sums[0]);
  }

  Left left_;
  Array<arch::ByteSum<typename A::Element>, round_up(width, 64) / 2> raw_ = {};
  typename Left::Queue a_;
  ScaleQueue<B, max(b_scales, 1), 1> b_;
  float rows_[2] = {};  // the scales of what is in raw_
  float cols_[max(b_scales, 1)] = {};
  int step_ = 0;
};

template <>
struct KernelFamily<Family::byte_wgmma> {
  template <KernelSpec S, class Links, class In = ByteInputsOf<S.signature>>
  using Kernel = LeanOrPersistent<ByteWgmmaProduct<WgmmaTile<arch::WgmmaBytes<typename In::Sum>, bytes_tile(S)>, In,
                                                   StagedBytes<typename In::A, typename In::B>, promotes_sums(S),
                                                   S.signature.masked, S.signature.gathers_a, S.signature.gathers_b>,
                                  S, Links>;
};

}  // namespace tilegemm::detail
