// A narrow matrix's scales and codes, as a kernel reads them.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/core/format.hpp"
#include "tilegemm/tile/block_numbers.hpp"

namespace tilegemm::detail {

// The block of such a side that an index lies in.
template <int Side>
TILEGEMM_HOST_DEVICE constexpr int block_of(int64_t index) {
  return Side == whole ? 0 : static_cast<int>(static_cast<unsigned>(index) / Side);
}

// In a format that has none, every scale is 1 and every zero point 0.
template <class F>
struct BlockScales {
  using S = std::conditional_t<F::has_scales, typename F::ScaleType, float>;
  static constexpr int halves = F::interleaves ? 2 : 1;

  BlockNumbers<const S> scales[halves];
  BlockNumbers<const S> zeros[F::has_zeros ? halves : 1];

  // One line's scales or zero points, along k.
  struct Line {
    const S* first;
    int64_t stride;
    int last;

    [[nodiscard]] TILEGEMM_HOST_DEVICE const S* at(int block) const {
      return F::varies_along_k ? first + min(block, last) * stride : first;
    }
  };

  [[nodiscard]] TILEGEMM_HOST_DEVICE Line scales_of(int batch, int64_t line) const {
    return line_of(scales, batch, line);
  }
  [[nodiscard]] TILEGEMM_HOST_DEVICE Line zeros_of(int batch, int64_t line) const {
    return line_of(zeros, batch, line);
  }

  [[nodiscard]] TILEGEMM_DEVICE float scale(int batch, int64_t line, int64_t k) const {
    return F::has_scales ? Scales<S>::value(*scales_of(batch, line).at(block_of<F::block_depth>(k))) : 1;
  }

  [[nodiscard]] TILEGEMM_DEVICE float zero(int batch, int64_t line, int64_t k) const {
    return F::has_zeros ? Scales<S>::value(*zeros_of(batch, line).at(block_of<F::block_depth>(k))) : 0;
  }

 private:
  static TILEGEMM_HOST_DEVICE Line line_of(const BlockNumbers<const S>* both, int batch, int64_t line) {
    const BlockNumbers<const S>& own = both[F::interleaves ? line & 1 : 0];
    return {own.of_lines(batch, block_of<F::block_lines>(F::interleaves ? line >> 1 : line)), own.k_stride,
            both[0].matrix.cols - 1};
  }
};

// The code of the element at `index` in a row of memory.
template <class T>
TILEGEMM_HOST_DEVICE int code_at(const uint8_t* row, int64_t index) {
  return packed_elements<T> == 1 ? row[index] : row[index >> 1] >> (index & 1) * 4 & 15;
}

// What an entry counts for in its block's peak. A NaN that codes of type T cannot hold must reach the scale.
template <class T>
TILEGEMM_DEVICE float size_for_scale(float x) {
  return Codes<T>::has_nan || x == x ? fabsf(x) : INFINITY;  // NOLINT(misc-redundant-expression)
}

// A scale, and the largest magnitude that is to be divided by it.
struct BlockDivisor {
  float scale;
  float peak;

  // Unless the numbers are extreme, one reciprocal and a correction by the remainder round as a division does.
  template <int Count>
  TILEGEMM_DEVICE void divide(float* numbers) const {
    if (scale >= (peak == 0 ? FLT_MIN : 0x1p-60F) && fmaxf(scale, peak) <= 0x1p60F) {
      const float reciprocal = 1 / scale;
      TILEGEMM_UNROLL
      for (int j = 0; j < Count; ++j) {
        const float rough = numbers[j] * reciprocal;
        numbers[j] = fmaf(-fmaf(rough, scale, -numbers[j]), reciprocal, rough);
      }
    } else {
      TILEGEMM_UNROLL
      for (int j = 0; j < Count; ++j) numbers[j] /= scale;
    }
  }
};

template <class F>
TILEGEMM_HOST_DEVICE int code_for(float x, float scale, float zero) {
  if constexpr (F::has_scales) x /= scale;
  return Codes<typename F::Element>::encode(F::has_zeros ? x + zero : x);
}

}  // namespace tilegemm::detail
