// A call from end to end: check, plan, find scratch memory, enqueue. The Device is a GPU or the simulator.
#pragma once

#include <cstdlib>

#include "tilegemm/method/symmetric/assemble.cuh"
#include "tilegemm/runtime/check_fusion.hpp"
#include "tilegemm/runtime/selector.cuh"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline void log_plan(const Plan& plan) {
  static const char* const setting = std::getenv("TILEGEMM_LOG");
  static const bool wanted = setting != nullptr && setting[0] == '1';
  if (wanted) std::fprintf(stderr, "tilegemm: %s\n", describe_plan(plan.status, plan.decision).c_str());
}

// The typed part of a call, behind pointers. Without `enqueue` the call only plans.
template <class Device>
struct Kernels {
  Candidates candidates;
  int scalar_bytes = 0;
  bool has_epilogue = false;
  const void* epilogue = nullptr;
  void (*enqueue)(const Piece& piece, const void* epilogue, Device& device) = nullptr;
  void (*assemble)(Piece& piece, Device& device) = nullptr;  // if an input may exist only in parts
};

// Takes the plan's scratch memory from the pool. While the device is too full, the call plans again with less: in
// smaller pieces, or on a kernel that needs none.
template <class Device>
void allocate_or_replan(void*& memory, Plan& plan, const Candidates& candidates, Device& device) {
  // The pool grows in much larger steps, so asking for less than this would not help.
  constexpr int64_t least_bytes = int64_t{4} << 20U;
  const ScratchLayout& scratch = plan.decision.choice.best.scratch;
  for (int64_t bytes = 0; (bytes = scratch.bytes) > 0;) {
    const Status allocation = device.allocate(memory, bytes);
    if (allocation.code() == StatusCode::out_of_memory) {
      plan.decision.request.is_device_full = true;
      plan.decision.request.workspace_limit = bytes > least_bytes ? bytes / 2 : 0;
      decide(plan, candidates);
      if (plan.status.ok() && scratch.bytes < bytes) continue;
    }
    plan.status = allocation;
    return;
  }
}

template <class Device>
TILEGEMM_OUTLINE void plan_and_run(Plan& plan, const Arguments& arguments, const Kernels<Device>& kernels) {
  const Options& options = arguments.options;
  const Product product = product_of(arguments, kernels.scalar_bytes);
  Decision& decision = plan.decision;
  Device device(options.stream);
  plan.status = device.open(decision.facts);
  if (!plan.status.ok()) return;
  decision.request = request_of(product, options, decision.facts);
  decide(plan, kernels.candidates);
  const Shape& shape = decision.request.shape;
  const bool leaves_c_alone =
      shape.k == 0 && product.beta == 1 && !kernels.has_epilogue && shape.c.option == MaskOption::none;
  if (!plan.status.ok() || kernels.enqueue == nullptr || leaves_c_alone) return;

  void* pooled = nullptr;
  if (decision.request.pooled) {
    allocate_or_replan(pooled, plan, kernels.candidates, device);
  } else if (plan.workspace_bytes > 0 && options.workspace.data() == nullptr) {
    plan.status = TILEGEMM_REFUSAL(invalid_argument, "the workspace is a null pointer, but %zu bytes of it are needed",
                                   plan.workspace_bytes);
  }
  if (!plan.status.ok()) return;

  char* const scratch =
      plan.workspace_bytes > 0 ? align_scratch(decision.request.pooled ? pooled : options.workspace.data()) : nullptr;
  const int64_t pieces = decision.choice.best.scratch.pieces(shape);
  for (int64_t i = 0; i < pieces && device.status().ok(); ++i) {
    Piece piece(product, decision, scratch, i);
    if (kernels.assemble != nullptr) kernels.assemble(piece, device);
    kernels.enqueue(piece, kernels.epilogue, device);
  }
  if (pooled != nullptr) device.release(pooled);
  plan.status = device.status();
}

// What a call does with valid arguments, unless it brings something else.
struct PlanAndRun {
  template <class Device>
  void operator()(Plan& plan, const Arguments& arguments, const Kernels<Device>& kernels) const {
    plan_and_run(plan, arguments, kernels);
  }
};

template <class Action>
inline constexpr bool runs_product = std::is_same_v<Action, PlanAndRun>;

// Plans a product, and runs it too unless Planning. `plan` brings the verdict on the arguments.
template <class Selector, class Sig, class Device, bool Planning, bool MayAssemble = false, class Action = PlanAndRun>
void finish_call(Plan& plan, const Arguments& arguments, const typename Sig::Epilogue& functor,
                 const Action& action = {}) {
  using List = KernelList<Selector, Sig>;
  Kernels<Device> kernels{List::candidates(), bytes_of<ScalarOf<typename Sig::In>>,
                          !std::is_same_v<typename Sig::Epilogue, epilogue::Identity>, &functor};
  if constexpr (!Planning) kernels.enqueue = List::template enqueue<Device>;
  if constexpr (!Planning && MayAssemble) kernels.assemble = enqueue_assembling<typename Sig::In, Device>;
  if (plan.status.ok() && arguments.has_entries()) action(plan, arguments, kernels);
  log_plan(plan);
}

// A call with no epilogue, whose types are erased already.
template <Math M, class Sig, class Device, bool Planning, bool MayAssemble = false>
Plan call_erased(const Arguments& arguments) {
  Plan plan{check_arguments(arguments, Planning)};
  finish_call<Automatic<M>, Sig, Device, Planning, MayAssemble>(plan, arguments, {});
  return plan;
}

template <Math M, class Sig, class Device, bool MayAssemble = false>
Status multiply_erased(const Arguments& arguments) {
  return call_erased<M, Sig, Device, false, MayAssemble>(arguments).status;
}

template <class A, class B>
inline constexpr bool may_assemble = is_symmetric<A> || is_symmetric<B> || goes_both_ways<A>;

// narrow.cuh defines this. It turns such a call into one of the others.
template <class A, class B, class C>
struct NarrowCall;

template <class Selector, class Device, bool Planning, class A, class B, class C, class Epilogue,
          class Action = PlanAndRun>
  requires IsNarrow<A, B, C>
Plan call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor,
          const Action& action = {}) {
  if constexpr (requires { sizeof(NarrowCall<A, B, C>); }) {
    return NarrowCall<A, B, C>::template run<Selector, Device, Planning>(a, b, c, options, functor, action);
  } else {
    static_assert(!sizeof(A), "tilegemm: elements of 8 or 4 bits need <tilegemm/narrow.cuh>");
    return {};
  }
}

template <class Selector, class Device, bool Planning, class A, class B, class C, class Epilogue,
          class Action = PlanAndRun>
  requires(!IsNarrow<A, B, C> && !IsFused<A, B, C, Epilogue> && !is_gathered<C>)
Plan call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor,
          const Action& action = {}) {
  constexpr bool transposes = C::layout == Layout::col_major && !std::is_same_v<Epilogue, epilogue::Identity>;
  using Sig =
      typename SignatureFor<A, B, C, std::conditional_t<transposes, TransposedEpilogue<Epilogue>, Epilogue>>::Type;
  using Operands = EpilogueOperands<Epilogue, ValueOf<C>, C::layout>;
  Arguments arguments{
      erase('A', a), erase('B', b), erase('C', c), options, {}, {Operands::bytes_per_entry, arithmetic_of<Epilogue>}};
  if constexpr (Operands::has_addend && !Planning) arguments.addend = Operands::addend(functor);
  Plan plan{check_arguments(arguments, Planning)};
  if (plan.status.ok() && !arguments.c.empty() && !Planning)
    plan.status = EpilogueCheck<Epilogue>::of(functor, arguments.c.geometry);
  if constexpr (!check_types<false, A, B, C>()) {
    check_types<true, A, B, C>();
  } else if constexpr (!check_grouping<false, A, B, C>()) {
    check_grouping<true, A, B, C>();
  } else if constexpr (!check_seen<false, ValueOf<A>, Epilogue>()) {
    check_seen<true, ValueOf<A>, Epilogue>();
  } else if constexpr (!Selector::template check<false, Sig>()) {
    Selector::template check<true, Sig>();
  } else if constexpr (transposes) {
    finish_call<Selector, Sig, Device, Planning, may_assemble<A, B>>(plan, arguments,
                                                                     TransposedEpilogue<Epilogue>{functor}, action);
  } else {
    finish_call<Selector, Sig, Device, Planning, may_assemble<A, B>>(plan, arguments, functor, action);
  }
  return plan;
}

template <class Selector, class Device, bool Planning, class A, class B, class C, class Chain,
          class Action = PlanAndRun>
  requires(!IsNarrow<A, B, C> && IsFused<A, B, C, Chain> && !is_gathered<C>)
Plan call(const A& a, const B& b, const C& c, const Options& options, const Chain& chain, const Action& action = {}) {
  using Epilogue = FusedEpilogue<Chain, ValueOf<C>, C::layout>;
  using Sig = typename SignatureFor<A, B, C, Epilogue>::Fused;
  Plan plan;
  if constexpr (!check_types<false, A, B, C>()) {
    check_types<true, A, B, C>();
  } else if constexpr (!check_grouping<false, A, B, C>()) {
    check_grouping<true, A, B, C>();
  } else if constexpr (!check_links<false, A, B, C, Chain>()) {
    check_links<true, A, B, C, Chain>();
  } else if constexpr (!Selector::template check<false, Sig>()) {
    Selector::template check<true, Sig>();
  } else {
    using X = Seen<typename Sig::Out>;
    FusedArguments<chain_facts<Chain>.outputs + 1> fused(a, b, c, options, chain, Planning);
    Arguments& arguments = fused.arguments;
    arguments.epilogue = {BoundLink<Chain, X>::moved_bytes, arithmetic_of<Chain>};
    plan.status = fused.status;
    if constexpr (!Planning && runs_product<Action>) {
      if (plan.status.ok() && arguments.c.empty() && arguments.fusion->facts.reductions > 0) {
        Device device(options.stream);
        plan.status = device.open(plan.decision.facts);
        if (plan.status.ok())
          enqueue_empty_reductions<X>(chain, product_of(arguments, bytes_of<X>),
                                      sm_limit(options.max_sms, plan.decision.facts), device);
        if (plan.status.ok()) plan.status = device.status();
      }
    }
    finish_call<Selector, Sig, Device, Planning, may_assemble<A, B>>(plan, arguments, Epilogue{chain}, action);
  }
  return plan;
}

template <class Selector, class Device, bool Planning, class A, class B, class C, class Epilogue,
          class Action = PlanAndRun>
  requires(!IsNarrow<A, B, C> && is_gathered<C>)
Plan call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor,
          const Action& action = {}) {
  if constexpr (!check_types<false, A, B, C>()) {
    check_types<true, A, B, C>();
    return {};
  } else {
    return as_scattering(c, options, functor, [&](const auto& discarded, const Options& rest, const auto& chain) {
      return call<Selector, Device, Planning>(a, b, discarded, rest, chain, action);
    });
  }
}

}  // namespace tilegemm::detail
