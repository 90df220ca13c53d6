// A call from end to end: check, plan, find scratch memory, enqueue. The Device is a GPU or the simulator.
#pragma once

#include <cstdlib>
#include <utility>

#include "tilegemm/dispatch/kernels.cuh"
#include "tilegemm/dispatch/plan.hpp"
#include "tilegemm/dispatch/tables.hpp"
#include "tilegemm/launch/check.hpp"
#include "tilegemm/launch/make_problem.hpp"

namespace tilegemm::detail {

template <class Table, int I, Element In>
struct Resolved {
  static constexpr Policy value = with_defaults(Table::entries[I].policy, In);
};

// The two ways to name kernels. Each gives a table for the element type, and says at compile time what is wrong.
template <Math M>
struct Automatic {
  static constexpr bool automatic = true;
  static constexpr Math math = M;

  template <Element In>
  using Table = TunedTable<In, M>;

  template <class Problem>
  static constexpr bool assert_legal() {
    return assert_rules<M == Math::native || std::is_same_v<typename Problem::In, float> ? Rule::none : Rule::math_type>();
  }
};

template <Policy P>
struct Explicit {
  static constexpr bool automatic = false;
  static constexpr Math math = P.math;

  template <Element>
  struct Table {
    static constexpr Entry entries[] = {{P}};
  };

  template <class Problem>
  static constexpr bool assert_legal() {
    constexpr Element in = element_of<typename Problem::In>;
    if constexpr (assert_rules<first_broken_rule(P, in, Problem::masked)>()) {
      constexpr bool fits = KernelFor<Fixed<Resolved<Table<in>, 0, in>>, Problem>::shared_bytes <= max_shared_bytes;
      static_assert(fits, "tilegemm: the policy needs more than 227 KiB of shared memory: use a smaller block or fewer stages");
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
  using Table = typename Selector::template Table<in>;
  static constexpr int count = sizeof Table::entries / sizeof(Entry);
  using Indices = std::make_integer_sequence<int, count>;

  template <int I>
  using At = Resolved<Table, I, in>;
  template <int I>
  static constexpr bool exists = first_broken_rule(Table::entries[I].policy, in, Problem::masked) == Rule::none;

 public:
  struct Candidates {
    Candidate list[count];
  };

  static const Candidates& candidates() {
    static constexpr Candidates all = describe_all(Indices{});
    return all;
  }

  static void complete(Plan& plan, const DeviceFacts& facts) {
    complete_plan(plan, candidates().list, count, Selector::automatic, facts);
  }

  template <class Device, int I = 0>
  static Status run(const Problem& problem, const Plan& plan, char* scratch, Device& device) {
    if constexpr (exists<I>) {
      constexpr bool may_split = Selector::automatic || At<I>::value.split_k > 1;
      if (plan.notes.launch.candidate == I) {
        return enqueue<Fixed<At<I>>, may_split>(problem, plan.notes.request, plan.notes.launch, scratch, device);
      }
    }
    if constexpr (I + 1 < count) {
      return run<Device, I + 1>(problem, plan, scratch, device);
    } else {
      return {};
    }
  }

 private:
  template <int I>
  static constexpr Candidate describe() {
    if constexpr (exists<I>) {
      using Kernel = KernelFor<Fixed<At<I>>, Problem>;
      return {At<I>::value, Table::entries[I].efficiency, true, Kernel::needs, Kernel::shared_bytes, Kernel::blocks_per_sm};
    } else {
      return {};
    }
  }

  template <int... I>
  static constexpr Candidates describe_all(std::integer_sequence<int, I...> /*indices*/) {
    return {{describe<I>()...}};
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
  const auto bytes = static_cast<size_t>(plan.notes.launch.scratch_bytes);
  const bool pooled = bytes > 0 && !workspace.given();
  void* memory = workspace.data();
  if (pooled) {
    TILEGEMM_TRY(device.allocate(memory, bytes));
  } else if (bytes > 0 && memory == nullptr) {
    return TILEGEMM_REFUSAL(invalid_argument, "the workspace is a null pointer, but %zu bytes of it are needed",
                            plan.workspace_bytes);
  }
  const size_t gap = bytes == 0 ? 0 : (0 - reinterpret_cast<uintptr_t>(memory)) % scratch_alignment;
  const Status status = Kernels::run(problem, plan, static_cast<char*>(memory) + gap, device);
  const Status released = pooled ? device.release(memory) : Status{};
  return status.ok() ? released : status;
}

template <class Selector, class Device, bool Planning, class Problem>
void plan_and_run(Plan& plan, const Problem& problem, const Options& options) {
  plan.notes.request = request_of(problem, options);
  plan.notes.wanted = Selector::math;
  Device device(options.stream);
  plan.status = device.open();
  if (plan.status.ok()) Kernels<Selector, Problem>::complete(plan, device.facts());
  if constexpr (!Planning) {
    if (plan.status.ok()) plan.status = run_with_scratch<Kernels<Selector, Problem>>(problem, plan, options.workspace, device);
  }
}

// Plans a product, and runs it too unless Planning.
template <class Selector, class Device, bool Planning, class A, class B, class C, class Epilogue>
Plan call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& epilogue) {
  const Argument output = argument('C', c);
  Plan plan{check_arguments(argument('A', a), argument('B', b), output, options, Planning)};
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
