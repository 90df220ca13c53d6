// A product with a quantised C is one that discards it, and whose chain ends in this link.
#pragma once

#include "tilegemm/epilogue/sinks.cuh"
#include "tilegemm/tile/block_scales.cuh"

namespace tilegemm::detail {

// If Later, it leaves floats in scratch memory for a kernel of its own.
template <class F, Layout L, bool Later>
struct QuantizingLink {};

template <class F, Layout L, bool Later>
inline constexpr LinkSpec link_spec<QuantizingLink<F, L, Later>>{LinkKind::quantize};

template <class F, Layout L, bool Later, class X>
struct BoundLink<QuantizingLink<F, L, Later>, X> : LinkDefaults {
  static constexpr bool takes_wide_chunks = false;

  DeviceMatrix<std::conditional_t<Later, float, uint8_t>> matrix;
  BlockScales<F> scales;

  template <bool Whole, int Together>
  TILEGEMM_DEVICE auto apply(const Chunk<X, Together, Whole>& chunk, Carry& /*carry*/, const Strip& /*strip*/) const {
    if constexpr (Later) {
      store_chunk<Layout::row_major>(matrix, chunk);
    } else {
      Chunk<uint8_t, Together, Whole> codes{chunk.corner, chunk.lane, chunk.kept, {}};
      chunk.for_each([&](int i) {
        const auto [row, col, batch] = chunk.at(i);
        codes.values[i] = code_for<F>(chunk.values[i], scales.scale(static_cast<int>(batch), row, col),
                                      scales.zero(static_cast<int>(batch), row, col));
      });
      store_chunk<L>(matrix, codes);
    }
    return chunk;
  }
};

// The same for a C whose scales it computes. Their blocks are parts of rows, and lie whole in a strip.
template <class F, Layout L>
struct AutoscalingLink {};

template <class F, Layout L>
inline constexpr LinkSpec link_spec<AutoscalingLink<F, L>>{LinkKind::quantize};

template <class F, Layout L, class X>
struct BoundLink<AutoscalingLink<F, L>, X> : LinkDefaults {
  using T = typename F::Element;
  using S = typename F::ScaleType;
  static constexpr bool takes_wide_chunks = false;
  static constexpr int block_values = F::block_depth / 2;  // how many of a block's values a lane has

  // The block's chunks wait in registers until its last is there. Registers cannot be indexed, so they move along, with
  // the latest first.
  struct Carry {
    Array<float, block_values> values;
    float peaks[2];
  };

  DeviceMatrix<uint8_t> matrix;
  BlockScales<F> scales;

  static TILEGEMM_DEVICE Carry begin() { return {}; }
  static TILEGEMM_DEVICE void end(const Carry& /*carry*/, const Strip& /*strip*/) {}

  template <bool Whole, int Together>
  TILEGEMM_DEVICE auto apply(const Chunk<X, Together, Whole>& chunk, Carry& carry, const Strip& strip) const {
    constexpr int count = Chunk<X, Together, Whole>::count;
    chunk.for_each([&](int i) {
      float& peak = carry.peaks[chunk.down(i) / 8];
      peak = fmaxf(peak, size_for_scale<T>(chunk.values[i]));
    });
    const int64_t end = chunk.corner.col + 2 * count;
    if (end % F::block_depth == 0 || end * 2 / Together >= strip.corner.col + strip.cols) {
      store_block(chunk, carry, strip);
      carry = {};
      return chunk;
    }
    TILEGEMM_UNROLL
    for (int i = block_values - count - 1; i >= 0; --i)
      carry.values[i] = i < count ? chunk.values[i] : carry.values[i - count];
    return chunk;
  }

 private:
  template <bool Whole, int Together>
  TILEGEMM_DEVICE void store_block(Chunk<X, Together, Whole> chunk, Carry& carry, const Strip& strip) const {
    constexpr int count = Chunk<X, Together, Whole>::count;
    BlockDivisor divisors[2];
    uint32_t kept_rows = 0;
    TILEGEMM_UNROLL
    for (int half = 0; half < 2; ++half) {
      float peak = carry.peaks[half];
      peak = fmaxf(peak, arch::swap_lanes(peak, 1));
      peak = fmaxf(peak, arch::swap_lanes(peak, 2));
      const S scale = scale_for<S, T>(peak);
      divisors[half] = {Scales<S>::value(scale), peak};
      const int row = chunk.row(0) + 8 * half;
      if (!Whole && row >= strip.rows) continue;
      kept_rows |= 0x3333U << 2 * half;
      const auto line = scales.scales_of(static_cast<int>(chunk.corner.batch), chunk.corner.row + row);
      if (chunk.lane % 4 == 0) *const_cast<S*>(line.at(block_of<F::block_depth>(chunk.corner.col))) = scale;
    }
    TILEGEMM_NO_UNROLL
    while (true) {
      store_chunk<L>(matrix, encoded(chunk, divisors));
      if (count == block_values || chunk.corner.col % F::block_depth == 0) return;
      chunk.corner.col -= 2 * count;
      chunk.kept = kept_rows;
      TILEGEMM_UNROLL
      for (int i = 0; i < block_values - count; ++i)
        (i < count ? chunk.values[i] : carry.values[i - count]) = carry.values[i];
    }
  }

  template <bool Whole, int Together>
  static TILEGEMM_DEVICE auto encoded(const Chunk<X, Together, Whole>& chunk, const BlockDivisor (&divisors)[2]) {
    Chunk<uint8_t, Together, Whole> codes{chunk.corner, chunk.lane, chunk.kept, {}};
    TILEGEMM_UNROLL
    for (int half = 0; half < 2; ++half) {
      constexpr int per_row = Chunk<X, Together, Whole>::per_row;
      float numbers[per_row];
      TILEGEMM_UNROLL
      for (int j = 0; j < per_row; ++j) numbers[j] = chunk.values[chunk.index_of(half, j)];
      divisors[half].template divide<per_row>(numbers);
      TILEGEMM_UNROLL
      for (int j = 0; j < per_row; j += 2) {
        const int pair = encode_pair<T>(numbers[j], numbers[j + 1]);
        codes.values[chunk.index_of(half, j)] = pair;
        codes.values[chunk.index_of(half, j + 1)] = pair >> 8;
      }
    }
    return codes;
  }
};

// x + beta * C, ahead of the caller's links.
template <class F, Layout L>
struct AddQuantized {
  DeviceMatrix<const uint8_t> codes;
  BlockScales<F> scales;
  float beta;

  TILEGEMM_DEVICE float operator()(float x, Coord at) const {
    using T = typename F::Element;
    if (beta == 0) return x;
    const auto batch = static_cast<int>(at.batch);
    const bool by_rows = L == Layout::row_major;
    const int code =
        code_at<T>(codes.of_batch(batch) + (by_rows ? at.row : at.col) * codes.ld, by_rows ? at.col : at.row);
    return x +
           beta * ((Codes<T>::decode(code) - scales.zero(batch, at.row, at.col)) * scales.scale(batch, at.row, at.col));
  }
};

template <class F, Layout L>
inline constexpr LinkSpec link_spec<AddQuantized<F, L>>{LinkKind::add_quantized};

template <Destination C>
struct QuantizingLinks {
  using First = AddQuantized<FormatOf<C.format>, C.layout>;
  using Last = std::conditional_t<C.scales_in_sink, AutoscalingLink<FormatOf<C.format>, C.layout>,
                                  QuantizingLink<FormatOf<C.format>, C.layout, C.is_quantized_later()>>;
};

}  // namespace tilegemm::detail
