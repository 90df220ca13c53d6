// A reduction's own kernels. One fills its slots with the identity before the product, and the other merges them
// afterwards, always in the same order.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/epilogue/fused/bound_reduction.cuh"

namespace tilegemm::detail {

inline constexpr int reduction_threads = 256;

template <class Reduction>
struct ClearKernel {
  using Params = Reduction;

  static constexpr Target needs{75};
  static constexpr int threads = reduction_threads;
  static constexpr int blocks_per_sm = 1;

  static TILEGEMM_HOST_DEVICE int64_t states(const Slots& slots) { return slots.grid.states(slots.batches); }

  static TILEGEMM_DEVICE void run(const Reduction& reduction, char* /*shared*/) {
    arch::wait_for_previous_kernel();
    for (int64_t i = int64_t{arch::block_index()} * threads + arch::thread_index(); i < states(reduction.slots);
         i += int64_t{arch::block_count()} * threads)
      static_cast<typename Reduction::State*>(reduction.slots.states)[i] = reduction.identity();
  }
};

// Neighbouring threads take neighbouring results. Where those are few, several groups of threads share their slots.
template <class Reduction>
struct MergeKernel {
  using State = typename Reduction::State;

  static constexpr Target needs{75};
  static constexpr int threads = reduction_threads;
  static constexpr int blocks_per_sm = 1;

  struct Params {
    int lanes;  // in a group
    Reduction reduction;
  };

  static TILEGEMM_HOST_DEVICE int64_t results(const Slots& slots) { return int64_t{slots.grid.lines} * slots.batches; }

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const Reduction& reduction = params.reduction;
    const Slots& slots = reduction.slots;
    const int thread = arch::thread_index();
    State* const exchanged = reinterpret_cast<State*>(shared);
    arch::wait_for_previous_kernel();
    for (int64_t first = int64_t{arch::block_index()} * params.lanes; first < results(slots);
         first += int64_t{arch::block_count()} * params.lanes) {
      const int64_t result = first + thread % params.lanes;
      const int batch = result < results(slots) ? small_quotient(result, slots.grid.lines) : 0;
      const int64_t line = result - int64_t{batch} * slots.grid.lines;
      const bool exists = result < results(slots) && slots.has_line(line);
      const Terms own = slots.slots_of(batch);
      State state = reduction.identity();
      TILEGEMM_PRAGMA(unroll 4)
      for (int64_t slot = own.begin + thread / params.lanes; exists && slot < own.end; slot += threads / params.lanes) {
        const int64_t index = batch * slots.batch_stride + slot * slots.grid.lines + line;
        state = reduction.merge(state, static_cast<const State*>(slots.states)[index]);
      }
      for (int half = threads / 2; half >= params.lanes; half /= 2) {
        if (thread >= half && thread < 2 * half) exchanged[thread] = state;
        arch::sync_block();
        if (thread < half) state = reduction.merge(state, exchanged[thread + half]);
      }
      if (exists && thread < params.lanes) hand_on(reduction, state, batch, slots.first_line + line);
      arch::sync_block();
    }
  }

 private:
  static TILEGEMM_DEVICE void hand_on(const Reduction& reduction, State state, int batch, int64_t line) {
    const Slots& slots = reduction.slots;
    const int64_t index = batch * slots.carried_stride + line;
    if (!slots.is_first) state = reduction.merge(static_cast<const State*>(slots.carried)[index], state);
    if (slots.is_last) {
      reduction.finish(state, static_cast<int>(slots.corner.batch) + batch, line);
    } else {
      static_cast<State*>(slots.carried)[index] = state;
    }
  }
};

// The chain's N-th reduction, as a kernel runs it on sums of type X.
template <int N, class X, class Link, class... Rest>
constexpr auto nth_reduction(LinkList<Link, Rest...> /*links*/) {
  if constexpr (N < chain_facts<Link>.reductions) {
    return std::type_identity<BoundLink<Link, X>>{};
  } else {
    return nth_reduction<N - chain_facts<Link>.reductions, X>(LinkList<Rest...>{});
  }
}

// The spec's variant says which of the reductions a kernel serves.
template <KernelSpec S, class Links>
using ReductionOf = typename decltype(nth_reduction<S.variant, Seen<TypeOf<S.signature.out>>>(Links{}))::type;

template <>
struct KernelFamily<Family::clear> {
  template <KernelSpec S, class Links>
  using Kernel = ClearKernel<ReductionOf<S, Links>>;
};

template <>
struct KernelFamily<Family::merge> {
  template <KernelSpec S, class Links>
  using Kernel = MergeKernel<ReductionOf<S, Links>>;
};

}  // namespace tilegemm::detail
