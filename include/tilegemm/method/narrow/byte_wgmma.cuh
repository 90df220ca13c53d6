// 8-bit products on Hopper. A warpgroup has one strip of 64, 128 or 256 columns.
#pragma once

#include "tilegemm/arch/narrow_wgmma.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/method/narrow/byte_mma.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

// If Promotes, each step's sums move to float, 128 columns at a time, while the other warpgroup multiplies.
template <class TileType, class Inputs, bool Promotes, bool Masked>
class ByteWgmmaProduct : public WgmmaProductDefaults {
  using A = typename Inputs::A;
  using B = typename Inputs::B;
  using Sum = ScalarOf<Inputs>;
  static constexpr int width = Promotes ? min(TileType::cols, 128) : TileType::cols;
  static constexpr int parts = TileType::cols / width;
  // Whether a part's columns have one scale. Otherwise the lanes hold those that vary along k between them.
  static constexpr bool shares_scale = !B::interleaves && (B::block_lines == whole || B::block_lines % width == 0);
  static constexpr int a_scales = A::varies_along_k ? 2 : 0;
  static constexpr int b_scales = !B::varies_along_k ? 0 : shares_scale ? parts : TileType::cols / warp_size;

 public:
  using Tile = TileType;

  struct Params {
    BlockScales<A> a;
    BlockScales<B> b;
    Mask a_mask;
    Mask b_mask;
  };

  static constexpr bool overlaps_steps = !Promotes;
  static constexpr bool is_additive = std::is_same_v<Sum, float>;

  typename Tile::Sums sums[1] = {};

  TILEGEMM_DEVICE void start(const Params& params, const Work& work, int warp) {
    settle();
    step_ = work.first_step;
    if (work.steps == 0) return;
    TILEGEMM_UNROLL
    for (int i = 0; i < a_scales; ++i) a_[i].start(params.a.scales_of(work.batch, row_of(work, warp, i)), step_);
    TILEGEMM_UNROLL
    for (int i = 0; i < b_scales; ++i) b_[i].start(params.b.scales_of(work.batch, held_col(work, i)), step_);
    if constexpr (B::has_scales && !B::varies_along_k && !shares_scale) {
      const int col = Team<warp_size>::member() * (Tile::cols / warp_size);
      arch::prefetch_line(params.b.scales_of(work.batch, work.col + col).first);
    }
  }

  template <int Width>
  TILEGEMM_DEVICE void begin_step(const Params& params, const Work& work, uint32_t a, uint32_t b, int /*plane_bytes*/,
                                  int warp) {
    if constexpr (Promotes) {
      float rows[2] = {1, 1};
      float cols[max(b_scales, 1)] = {1};
      TILEGEMM_UNROLL
      for (int part = 0; part < parts; ++part) {
        multiply<false>(a, b + part * width * swizzle_bytes);
        if (part == 0) {
          TILEGEMM_UNROLL
          for (int i = 0; i < a_scales; ++i)
            rows[i] = a_[i].take(step_, !Masked || keeps_block(params.a_mask, row_of(work, warp, i), 1, step_));
          TILEGEMM_UNROLL
          for (int i = 0; i < b_scales; ++i)
            cols[i] = b_[i].take(
                step_, !Masked || keeps_block(params.b_mask, held_col(work, i), shares_scale ? width : 1, step_));
        }
        arch::wait_for_wgmma_groups<0>();
        arch::pin(raw_);
        promote(part, rows, cols);
      }
      ++step_;
    } else {
      multiply<true>(a, b);
    }
  }

  TILEGEMM_DEVICE void settle() {
    if constexpr (!Promotes) arch::pin(raw_);
  }

  // Applies the scales that serve all of k.
  TILEGEMM_DEVICE bool finish(const Params& params, const Work& work, int warp) {
    TILEGEMM_UNROLL
    for (int i = 0; !Promotes && i < width / 2; ++i) {
      if constexpr (is_additive) {
        sums[0][i] = arch::as_float(raw_[i]);
      } else {
        sums[0][i] = raw_[i];
      }
    }
    constexpr bool of_rows = A::has_scales && !A::varies_along_k;
    constexpr bool of_cols = B::has_scales && !B::varies_along_k;
    if constexpr (of_rows || of_cols) {
      if (work.steps == 0) return true;
      const int lane = Team<warp_size>::member_afresh();
      float rows[2] = {1, 1};
      TILEGEMM_UNROLL
      for (int i = 0; of_rows && i < 2; ++i) rows[i] = params.a.scale(work.batch, row_of(work, warp, i), 0);
      float cols[Tile::cols / warp_size];
      TILEGEMM_UNROLL
      for (int i = 0; of_cols && i < Tile::cols / warp_size; ++i)
        cols[i] = params.b.scale(work.batch, work.col + i * warp_size + lane, 0);
      TILEGEMM_UNROLL
      for (int i = 0; i < Tile::cols / 2; ++i) {
        if constexpr (of_rows) sums[0][i] *= rows[i / 2 % 2];
      }
      TILEGEMM_UNROLL
      for (int j = 0; of_cols && j < Tile::cols / 4; ++j) {
        const float col = B::block_lines == whole && !B::interleaves ? cols[0] : scale_of_col(cols, j);
        sums[0][j / 2 * 4 + j % 2] *= col;
        sums[0][j / 2 * 4 + j % 2 + 2] *= col;
      }
    }
    return true;
  }

 private:
  // A line's scales along k, each loaded a step before it is needed.
  template <class F>
  struct Stream {
    typename BlockScales<F>::Line line;
    typename BlockScales<F>::S next;

    TILEGEMM_DEVICE void start(const typename BlockScales<F>::Line& from, int step) {
      line = from;
      next = *line.at(step);
    }

    TILEGEMM_DEVICE float take(int step, bool wanted) {
      const float value = Scales<decltype(next)>::value(next);
      next = *line.at(step + 1);
      return wanted ? value : 0;
    }
  };

  static TILEGEMM_DEVICE int64_t row_of(const Work& work, int warp, int i) {
    return work.row + 16 * warp + 8 * i + Team<warp_size>::member() / 4;
  }

  static TILEGEMM_DEVICE int64_t held_col(const Work& work, int i) {
    return work.col + (shares_scale ? i * width : i * warp_size + Team<warp_size>::member());
  }

  // Of the lane's j-th column.
  static TILEGEMM_DEVICE float scale_of_col(const float* held, int j) {
    const int lane = j / 2 % 4 * 8 + j % 2 + Team<warp_size>::member() % 4 * 2;
    return arch::bit_cast<float>(arch::from_lane(arch::bit_cast<uint32_t>(held[j / 8]), lane));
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

  TILEGEMM_DEVICE void promote(int part, const float (&rows)[2], const float* cols) {
    TILEGEMM_UNROLL
    for (int j = 0; j < width / 4; ++j) {
      const float col = b_scales == 0 ? 1 : shares_scale ? cols[part] : scale_of_col(cols, part * width / 4 + j);
      TILEGEMM_UNROLL
      for (int row = 0; row < 2; ++row) {
        const int i = j / 2 * 4 + row * 2 + j % 2;
        float& sum = sums[0][part * width / 2 + i];
        sum = fmaf(arch::as_float(raw_[i]), rows[row] * col, sum);
      }
    }
    arch::pin(sums[0]);
  }

  Array<arch::ByteSum<typename A::Element>, width / 2> raw_ = {};
  Stream<A> a_[max(a_scales, 1)];
  Stream<B> b_[max(b_scales, 1)];
  int step_ = 0;
};

}  // namespace tilegemm::detail
