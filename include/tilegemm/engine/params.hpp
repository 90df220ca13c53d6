// From a piece of a product to what kernels are given: operands and a sink.
#pragma once

#include "tilegemm/epilogue/matrix_sink.cuh"
#include "tilegemm/plan/piece.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

template <class Sig>
using GlobalA = GlobalOperand<typename Sig::In, Sig::a_major, Sig::masked>;

template <class Sig>
using GlobalB = GlobalOperand<typename Sig::In, Sig::b_major, Sig::masked>;

template <class Sig>
using SinkFor = MatrixSink<typename Sig::Out, ScalarOf<typename Sig::In>, Sig::masked, typename Sig::Epilogue>;

template <class Sig>
TILEGEMM_OUTLINE SinkFor<Sig> sink_of(const Piece& piece, const typename Sig::Epilogue& epilogue) {
  using Scalar = ScalarOf<typename Sig::In>;
  const Policy::Block& tile = piece.schedule.tile();
  return {device_matrix<typename Sig::Out>(piece.c),
          static_cast<Scalar>(piece.product.alpha),
          static_cast<Scalar>(piece.product.beta),
          piece.product.folded_rows,
          piece.batches.first,
          {reinterpret_cast<Scalar*>(piece.at(partial_sums)), tile.m, tile.n, partials_ld(tile)},
          epilogue};
}

// Kernels count lines from the matrix's first, whichever the piece begins with.
template <class T>
TILEGEMM_OUTLINE DeviceMatrix<const T> operand_of(const PieceInput& input) {
  ErasedView view = input.readable();
  view.start_at_row(-int64_t{input.first_line});
  return device_matrix<const T>(view);
}

// Of the kernels whose own threads load the inputs.
template <class Scheduler, class A, class B, class Sink>
struct GlobalParams {
  Scheduler scheduler;
  A a;
  B b;
  int cluster_k;
  Sink sink;

  static TILEGEMM_OUTLINE GlobalParams of(const Piece& piece, const Scheduler& scheduler, const Sink& sink) {
    return {scheduler,
            {operand_of<typename A::Element>(piece.a)},
            {operand_of<typename B::Element>(piece.b)},
            cluster_depth(piece.candidate.policy),
            sink};
  }
};

// An engine whose kernels take GlobalParams.
struct GlobalLoadEngine {
  template <class Kernel>
  static constexpr KernelTraits traits(const Policy& /*policy*/) {
    return Kernel::traits;
  }

  template <class Kernel, class Scheduler, class Sink, class Device>
  static void launch(const Piece& piece, const Scheduler& scheduler, const Sink& sink, Device& device) {
    device.template launch<Kernel>(piece.product_grid(), Kernel::Params::of(piece, scheduler, sink));
  }
};

}  // namespace tilegemm::detail
