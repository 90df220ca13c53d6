// A product with a quantised C is one that discards it, and whose chain ends in this link.
#pragma once

#include "tilegemm/method/fused/method.cuh"
#include "tilegemm/method/narrow/quantize.cuh"

namespace tilegemm::detail {

template <class F, Layout L, bool Automatic>
struct QuantizingLink {
  // A computed scale needs its whole block, and two codes that share a byte may be in different warps.
  static constexpr bool waits = Automatic || F::packed == 2;

  ErasedView values;
  ErasedScales scales;

  void add_outputs_to(Fusion& fusion) const {
    fusion.outputs[fusion.output_count++] = values;
    if (Automatic) fusion.outputs[fusion.output_count++] = scales.scales[0];
    fusion.facts.quantizes_later = waits;
  }

  // Of C, which is half as wide as the product if pairs combine.
  [[nodiscard]] Window window_of(const Piece& piece) const {
    const auto narrowing = static_cast<int>(piece.decision.request.shape.n / values.geometry.cols);
    return {piece.window.rows, {piece.window.cols.first / narrowing, piece.window.cols.count / narrowing}};
  }

  template <class Device>
  void enqueue_afterwards(const Piece& piece, Device& device) const {
    if constexpr (waits) {
      const Window window = window_of(piece);
      const Cut cut = piece.product.cut;
      enqueue_quantizing<float, F, L, Automatic>({window_in_scratch(piece, unquantized, window), values, scales, window,
                                                  cuts_c(cut) ? Range{0, 1} : piece.batches, cut, piece.group_table()},
                                                 piece.limit(), device);
    }
  }
};

template <class F, Layout L, bool Automatic>
inline constexpr ChainFacts chain_facts<QuantizingLink<F, L, Automatic>>{2};

template <class F, Layout L, bool Automatic, class X>
struct BoundLink<QuantizingLink<F, L, Automatic>, X> : LinkDefaults {
  using Link = QuantizingLink<F, L, Automatic>;
  using Stored = std::conditional_t<Link::waits, float, uint8_t>;
  static constexpr int moved_bytes = bytes_of<Stored>;
  static constexpr bool takes_wide_chunks = false;

  DeviceMatrix<Stored> matrix;
  BlockScales<F> scales;

  // It is the last link, so no other needs the binder's outputs.
  static BoundLink bind(const Link& link, auto& binder) {
    const Piece* const piece = binder.piece();
    if (piece == nullptr) return {};
    ErasedView view = link.values;
    if (Link::waits) {
      view = window_in_scratch(*piece, unquantized, link.window_of(*piece));
      view.keep_batches({-piece->batches.first, piece->batches.count});
    }
    return {
        {}, device_matrix<Stored>(view), BlockScales<F>::of(&link.scales, {0, piece->decision.request.shape.batches})};
  }

  template <bool Whole, int Together>
  TILEGEMM_DEVICE auto apply(const Chunk<X, Together, Whole>& chunk, Carry& /*carry*/, const Strip& /*strip*/) const {
    if constexpr (Link::waits) {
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
inline constexpr int arithmetic_of<AddQuantized<F, L>> = 0;

}  // namespace tilegemm::detail
