// A call from end to end: check, plan, find scratch memory, enqueue. The Device is a GPU or the simulator.
#pragma once

#include <cstdlib>
#include <utility>

#include "tilegemm/core/product.hpp"
#include "tilegemm/method/plain/method.cuh"
#include "tilegemm/method/plain/tables.hpp"
#include "tilegemm/plan/plan.hpp"
#include "tilegemm/runtime/check_epilogue.hpp"

namespace tilegemm::detail {

template <class Selector, int I, Element In>
struct Resolved {
  static constexpr Policy value = with_defaults(Selector::table(In).entries[I].policy, In);
};

// The two ways to name kernels. Each gives a table for the element type, and says at compile time what is wrong.
template <Math M>
struct Automatic {
  static constexpr bool automatic = true;
  static constexpr Math math = M;

  static constexpr Table table(Element in) { return tuned_table(in, M); }

  template <class Problem>
  static constexpr bool assert_legal() {
    return assert_rules<M == Math::native || std::is_same_v<typename Problem::In, float> ? Rule::none
                                                                                         : Rule::math_type>();
  }
};

template <Policy P>
struct Explicit {
  static constexpr bool automatic = false;
  static constexpr Math math = P.math;

  static constexpr Table table(Element /*in*/) { return {{{P}}, 1}; }

  template <class Problem>
  static constexpr int shared_bytes =
      KernelFor<Fixed<Resolved<Explicit, 0, element_of<typename Problem::In>>>, Problem>::shared_bytes;

  template <class Problem>
  static constexpr bool assert_legal() {
    constexpr Element in = element_of<typename Problem::In>;
    if constexpr (assert_rules<first_broken_rule(P, in, Problem::masked)>()) {
      constexpr bool fits = shared_bytes<Problem> <= max_shared_bytes;
      static_assert(
          fits, "tilegemm: the policy needs more than 227 KiB of shared memory: use a smaller block or fewer stages");
      return fits;
    } else {
      return false;
    }
  }
};

// The kernels of a table, for one kind of problem.
template <class Selector, class Problem>
class Kernels {
  static constexpr Element in = element_of<typename Problem::In>;
  static constexpr Table table = Selector::table(in);
  static constexpr int count = table.count;

  template <int I>
  using At = Resolved<Selector, I, in>;
  template <int I>
  static constexpr bool exists = table.entries[I].serves_masks || !Problem::masked;

 public:
  static Candidates candidates() { return describe_all(std::make_integer_sequence<int, count>{}); }

  template <class Device, int I = 0>
  static Status run(const Problem& problem, const Launch& launch, char* scratch, Device& device) {
    if constexpr (exists<I> && !(Device::simulated && At<I>::value.engine == Engine::wgmma)) {
      constexpr bool may_pack = Selector::automatic || At<I>::value.engine == Engine::wgmma;
      constexpr bool may_split = Selector::automatic || At<I>::value.split_k > 1;
      if (launch.option.candidate == I)
        return enqueue<Fixed<At<I>>, may_pack, may_split>(problem, launch, scratch, device);
    }
    if constexpr (I + 1 < count) {
      return run<Device, I + 1>(problem, launch, scratch, device);
    } else {
      return TILEGEMM_REFUSAL(unsupported, "the simulator cannot run the wgmma engine");
    }
  }

 private:
  template <int I>
  static constexpr Candidate describe() {
    if constexpr (exists<I>) {
      return candidate_for<KernelFor<Fixed<At<I>>, Problem>>(At<I>::value, table.entries[I].timing);
    } else {
      return {};
    }
  }

  template <int... I>
  static Candidates describe_all(std::integer_sequence<int, I...> /*indices*/) {
    static constexpr Candidate all[] = {describe<I>()...};
    return {all, count, Selector::automatic};
  }
};

inline void log_plan(const Plan& plan) {
  static const bool wanted = [] {
    const char* const setting = std::getenv("TILEGEMM_LOG");
    return setting != nullptr && setting[0] == '1';
  }();
  if (wanted) std::fprintf(stderr, "tilegemm: %s\n", plan.describe().c_str());
}

template <class Kernels, class Problem, class Device>
Status run_with_scratch(const Problem& problem, const Plan& plan, const Workspace& workspace, Device& device) {
  const auto bytes = static_cast<size_t>(plan.notes.launch.option.scratch.bytes);
  const bool pooled = bytes > 0 && !workspace.given();
  void* memory = workspace.data();
  if (pooled) {
    TILEGEMM_TRY(device.allocate(memory, bytes));
  } else if (bytes > 0 && memory == nullptr) {
    return TILEGEMM_REFUSAL(invalid_argument, "the workspace is a null pointer, but %zu bytes of it are needed",
                            plan.workspace_bytes);
  }
  const size_t gap = bytes == 0 ? 0 : (0 - reinterpret_cast<uintptr_t>(memory)) % scratch_alignment;
  const Status status = Kernels::run(problem, plan.notes.launch, static_cast<char*>(memory) + gap, device);
  const Status released = pooled ? device.release(memory) : Status{};
  return status.ok() ? released : status;
}

template <class Selector, class Device, bool Planning, class Problem>
void plan_and_run(Plan& plan, const Problem& problem, const Options& options) {
  plan.notes.launch.request = request_of(problem, options);
  plan.notes.wanted = Selector::math;
  Device device(options.stream);
  plan.status = device.open();
  if (plan.status.ok()) complete_plan(plan, Kernels<Selector, Problem>::candidates(), device.facts());
  if constexpr (!Planning) {
    if (plan.status.ok())
      plan.status = run_with_scratch<Kernels<Selector, Problem>>(problem, plan, options.workspace, device);
  }
}

// Plans a product, and runs it too unless Planning.
template <class Selector, class Device, bool Planning, class A, class B, class C, class Epilogue>
Plan call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& epilogue) {
  const Argument output = argument('C', c);
  Plan plan{check_arguments(argument('A', a), argument('B', b), output, options, Planning)};
  if (plan.status.ok() && !output.empty() && !Planning)
    plan.status = EpilogueCheck<Epilogue>::of(epilogue, output.geometry);
  if constexpr (assert_types<A, B, C>()) {
    if constexpr (Selector::template assert_legal<decltype(make_problem(a, b, c, options, epilogue))>()) {
      if (plan.status.ok() && !output.empty()) {
        plan_and_run<Selector, Device, Planning>(plan, make_problem(a, b, c, options, epilogue), options);
      }
    }
  }
  log_plan(plan);
  return plan;
}

}  // namespace tilegemm::detail
