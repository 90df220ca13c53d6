// The parameters of the kernels whose own threads load the inputs.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/epilogue/sinks.cuh"
#include "tilegemm/schedule/group_schedule.hpp"
#include "tilegemm/tile/gathering_loader.cuh"
#include "tilegemm/tile/interleaved_loader.cuh"

namespace tilegemm::detail {

template <class T, Major M, bool Masked, bool Gathered>
using PlainOperand = std::conditional_t<Gathered, GatheredOperand<T, M>, GlobalOperand<T, M, Masked>>;

template <Signature S>
using GlobalA = PlainOperand<TypeOf<S.a.element>, S.a_major, S.masked, S.gathers_a>;

template <Signature S>
using GlobalB = std::conditional_t<S.interleaved, InterleavedOperand<TypeOf<S.b.element>>,
                                   PlainOperand<TypeOf<S.b.element>, S.b_major, S.masked, S.gathers_b>>;

template <IsScheduler Scheduler, IsGlobalOperand A, IsGlobalOperand B, IsSink Sink>
struct GlobalParams {
  Scheduler scheduler;
  A a;
  B b;
  int cluster_k;
  Sink sink;
};

// The parameters of a product of planes, whose block product has some of its own.
template <IsScheduler Scheduler, class BlockProduct, IsSink Sink>
struct PlaneParams {
  static constexpr int cluster_k = 1;

  Scheduler scheduler;
  typename BlockProduct::Params product;
  typename BlockProduct::A a;
  typename BlockProduct::B b;
  Sink sink;

  struct OfWork {
    typename BlockProduct::A a;
    typename BlockProduct::B b;
    const Sink& sink;
  };
};

// A work's inputs begin with its first plane.
template <class Scheduler, class BlockProduct, class Sink>
TILEGEMM_DEVICE auto seen_by(const Work& work, const PlaneParams<Scheduler, BlockProduct, Sink>& all) {
  typename PlaneParams<Scheduler, BlockProduct, Sink>::OfWork own{all.a, all.b, all.sink};
  own.a.data += BlockProduct::plane_of(work) * all.a.plane_stride;
  own.b.data += BlockProduct::plane_of(work) * all.b.plane_stride;
  return own;
}

// An operand that does this otherwise overloads it.
template <class Operand>
TILEGEMM_DEVICE void skip_terms(Operand& input, int count) {
  input.data += input_offset<Operand::major>(0, count, input.ld);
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
        skip_terms(own.a, terms.first);
        skip_terms(own.b, terms.first);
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

}  // namespace tilegemm::detail
