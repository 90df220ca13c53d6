// Some inputs exist only in parts: a symmetric one as a half, and those of a product that goes both ways as two
// matrices side by side. They are assembled in scratch memory, and any method then runs on the copies.
#pragma once

#include "tilegemm/method/grouped/gather.hpp"
#include "tilegemm/method/symmetric/mirror.cuh"
#include "tilegemm/plan/kernel_list.hpp"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

class AssemblingPass {
  static constexpr BufferName copies[] = {
      {"a symmetric input, or both terms of an update, is first copied out in full"}, {"so is the other input"}};

  static void add_buffers(Buffers& buffers, const PieceSize& piece) {
    const Request& request = piece.request;
    const auto add = [&](const MatrixFacts& input, int lines, bool of_a) {
      if (!input.assembled) return;
      const int64_t bytes = copy_bytes(copy_of(input, lines, request.shape.k, MethodModel{}), {});
      buffers.add(passed_through(buffer_of(name_of_copy(request, of_a), bytes, input.shared, {of_a, !of_a})));
    };
    add(request.a, piece.rows, true);
    add(request.b, piece.cols, false);
  }

  // Afterwards the piece has the copies for its inputs.
  static void before(Piece& piece, Device& device) {
    const Request& request = piece.decision.request;
    const Product& product = piece.product;
    const auto assemble = [&](PieceInput& input, const MatrixFacts& facts, bool of_a) {
      if (!facts.assembled || request.shape.k == 0) return;
      const auto lines = static_cast<int>(input.source.geometry.rows);
      input.source = copy_at(piece.at(name_of_copy(request, of_a)),
                             copy_of(facts, lines, request.shape.k, MethodModel{}), input.source, {});
      if (!input.first_use) return;
      ErasedView whole = of_a ? product.a : product.b;
      whole.keep_batches(piece.batches);
      if (whole.is_symmetric()) {
        enqueue_mirroring(whole, input, product.signature.a.element, piece.limit(), device);
      } else {
        enqueue_both_terms({whole, of_a ? product.b : product.a}, product.term_k, input, piece.limit(), device);
      }
    };
    assemble(piece.a, request.a, true);
    assemble(piece.b, request.b, false);
  }

 public:
  static constexpr Pass pass{add_buffers, before};

  static constexpr void list_kernels(KernelList& list, const Signature& signature) {
    list.add(element_kernel(Family::mirror, signature.a.element));
    if (is_16_bit(signature.a.element)) list.add({Family::gather});
  }

 private:
  static const BufferName& name_of_copy(const Request& request, bool of_a) {
    return copies[!of_a && request.a.assembled ? 1 : 0];
  }

  // `whole` is all lines x k.
  static void enqueue_mirroring(ErasedView whole, const PieceInput& input, ElementType element, SmLimit limit,
                                Device& device) {
    ErasedView copy = input.source;
    Cell corner{input.first_line, 0};
    if (whole.layout == Layout::col_major) {
      whole.transpose();
      copy.transpose();
      swap_values(corner.row, corner.col);
    }
    const DeviceMatrix<char> to = device_matrix<char>(copy);
    const auto batches = static_cast<int>(copy.geometry.batch_count);
    const int side = mirror_side(copy.element_bytes);
    device.launch(
        element_kernel(Family::mirror, element),
        limit.grid_for(squares_covering(to.rows, to.cols, batches, side), mirror_threads,
                       side * (side + 1) * copy.element_bytes),
        Params(device_matrix<const char>(whole.stored_half()), to, corner, batches, whole.geometry.symmetry.hermitian));
  }

  // Each term fills a half of the copy's k.
  static void enqueue_both_terms(const ErasedView (&terms)[2], int term_k, const PieceInput& input, SmLimit limit,
                                 Device& device) {
    const Geometry& sizes = input.source.geometry;
    for (int i = 0; i < 2; ++i) {
      ErasedView from = terms[i];
      from.geometry.cols = term_k;
      from.keep_rows({input.first_line, static_cast<int>(sizes.rows)});
      ErasedView to = input.source;
      to.transpose();
      to.keep_rows({static_cast<int>(i * sizes.cols / 2), term_k});
      to.transpose();
      enqueue_gathering(from, to, limit, device);
    }
  }
};

}  // namespace tilegemm::detail
