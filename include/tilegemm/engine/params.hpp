// From a piece of a product to what kernels are given: operands and a sink.
#pragma once

#include "tilegemm/epilogue/matrix_sink.cuh"
#include "tilegemm/plan/piece.hpp"
#include "tilegemm/tile/interleaved_loader.cuh"

namespace tilegemm::detail {

template <class Sig>
using GlobalA = GlobalOperand<typename Sig::In, Sig::a_major, Sig::masked>;

template <class Sig>
using GlobalB = std::conditional_t<Sig::interleaved, InterleavedOperand<typename Sig::In>,
                                   GlobalOperand<typename Sig::In, Sig::b_major, Sig::masked>>;

template <class Sig>
using SchedulerFor = std::conditional_t<Sig::cut == Cut::none, TileScheduler<Sig::masked>, GroupScheduler<Sig::cut>>;

template <class Sig>
SchedulerFor<Sig> scheduler_of(const Piece& piece) {
  const Schedule& schedule = piece.schedule;
  if constexpr (Sig::cut == Cut::none) {
    return {schedule};
  } else {
    return {piece.group_table(), piece.window, schedule.tile(), schedule.panel(), piece.decision.request.shape.k,
            schedule.workers(),  piece.queue()};
  }
}

// A kernel's parameters as one work sees them: C and the inputs end with its group, and along k they begin with it too.
template <class Params>
TILEGEMM_DEVICE decltype(auto) seen_by(const Work& work, const Params& all) {
  constexpr Cut cut = cut_by<decltype(all.scheduler)>;
  if constexpr (cut == Cut::none) {
    return all;
  } else {
    Params own = all;
    if constexpr (cut == Cut::k) {
      const Range terms = all.scheduler.terms_for(work);
      if (terms.count > 0) {
        own.a.data += input_offset<decltype(own.a)::major>(0, terms.first, own.a.ld);
        own.b.data += input_offset<decltype(own.b)::major>(0, terms.first, own.b.ld);
      }
      own.a.cols = own.b.cols = terms.count;
    } else {
      const Cell end = all.scheduler.end_for(work, {all.sink.c.rows, all.sink.c.cols});
      own.sink.c.rows = end.row;
      own.sink.c.cols = end.col;
      if constexpr (requires { own.a; }) (cut == Cut::m ? own.a.rows : own.b.rows) = cut == Cut::m ? end.row : end.col;
    }
    return own;
  }
}

template <class Sum>
PartialSums<Sum> partial_sums_of(const Piece& piece) {
  const Policy::Block& tile = piece.schedule.tile();
  return {reinterpret_cast<Sum*>(piece.at(partial_sums)), tile.m, tile.n, partials_ld(tile)};
}

// An epilogue that needs another sink specialises this.
template <class Sig, class Epilogue = typename Sig::Epilogue>
struct SinkMaker {
  using Scalar = ScalarOf<typename Sig::In>;
  using Sink = MatrixSink<typename Sig::Out, Scalar, Sig::masked, Epilogue>;

  static Sink make(const Piece& piece, const Epilogue& epilogue) {
    return {device_matrix<typename Sig::Out>(piece.c),
            factor_as<Scalar>(piece.alpha),
            factor_as<Scalar>(piece.beta),
            piece.product.folded_rows,
            piece.batches.first,
            partial_sums_of<Scalar>(piece),
            epilogue};
  }
};

template <class Sig>
using SinkFor = typename SinkMaker<Sig>::Sink;

template <class Sig>
TILEGEMM_OUTLINE SinkFor<Sig> sink_of(const Piece& piece, const typename Sig::Epilogue& epilogue) {
  return SinkMaker<Sig>::make(piece, epilogue);
}

// Kernels count lines from the matrix's first, whichever the piece begins with.
template <class T>
TILEGEMM_OUTLINE DeviceMatrix<const T> operand_of(const PieceInput& input) {
  ErasedView view = input.readable();
  view.start_at_row(-int64_t{input.first_line});
  return device_matrix<const T>(view);
}

template <class T, Major M>
Entries<T, M> entries_of(const PieceInput& input, bool interleaves) {
  return {operand_of<T>(input), interleaves ? 1 : 0, input.gap};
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
    return {scheduler, A::of(operand_of<typename A::Element>(piece.a), piece.a.gap),
            B::of(operand_of<typename B::Element>(piece.b), piece.b.gap), cluster_depth(piece.candidate.policy), sink};
  }
};

// An engine whose kernels take GlobalParams.
struct GlobalLoadEngine {
  template <class Kernel>
  static constexpr KernelTraits traits(const Policy& /*policy*/) {
    return Kernel::traits;
  }

  template <class Kernel, class Sig, class Scheduler, class Sink, class Device>
  static void launch(const Piece& piece, const Scheduler& scheduler, const Sink& sink, Device& device) {
    device.template launch<Kernel>(piece.product_grid(), Kernel::Params::of(piece, scheduler, sink));
  }
};

}  // namespace tilegemm::detail
