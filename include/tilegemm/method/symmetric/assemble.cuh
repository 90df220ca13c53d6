// Some inputs exist only in parts: a symmetric one as a half, and those of a product that goes both ways as two
// matrices side by side. They are assembled in scratch memory, and any method then runs on the copies.
#pragma once

#include "tilegemm/method/grouped/gather.cuh"
#include "tilegemm/method/symmetric/mirror.cuh"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

// The copy has the lines from `first_line` on, and each term fills a half of its k.
template <class Device>
void enqueue_both_terms(const ErasedView (&terms)[2], int term_k, const ErasedView& copy, int first_line, SmLimit limit,
                        Device& device) {
  const Geometry& sizes = copy.geometry;
  for (int i = 0; i < 2; ++i) {
    ErasedView from = terms[i];
    from.geometry.cols = term_k;
    from.keep_rows({first_line, static_cast<int>(sizes.rows)});
    ErasedView to = copy;
    to.transpose();
    to.keep_rows({static_cast<int>(i * sizes.cols / 2), term_k});
    to.transpose();
    enqueue_gathering(from, to, limit, device);
  }
}

// Afterwards the piece has the copies for its inputs.
template <class T, class Device>
void enqueue_assembling(Piece& piece, Device& device) {
  const Request& request = piece.decision.request;
  const Product& product = piece.product;
  const auto assemble = [&](PieceInput& input, const MatrixFacts& facts, ScratchPart part, ErasedView whole,
                            [[maybe_unused]] const ErasedView& other) {
    if (!facts.assembled || request.shape.k == 0) return;
    const auto lines = static_cast<int>(input.source.geometry.rows);
    input.source = copy_at(piece.at(part), copy_of(facts, lines, request.shape.k, MethodModel{}), input.source, {});
    if (!input.first_use) return;
    whole.keep_batches(piece.batches);
    if (whole.is_symmetric()) {
      enqueue_mirroring<T>(whole, input.source, input.first_line, piece.limit(), device);
    } else if constexpr (sizeof(T) == 2) {
      enqueue_both_terms({whole, other}, product.term_k, input.source, input.first_line, piece.limit(), device);
    }
  };
  assemble(piece.a, request.a, a_assembled, product.a, product.b);
  assemble(piece.b, request.b, b_assembled, product.b, product.a);
}

}  // namespace tilegemm::detail
