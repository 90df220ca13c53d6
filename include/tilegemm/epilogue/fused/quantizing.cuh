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
  using Last = QuantizingLink<FormatOf<C.format>, C.layout, C.is_quantized_later()>;
};

}  // namespace tilegemm::detail
