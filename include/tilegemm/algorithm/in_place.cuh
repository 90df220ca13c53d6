// Solves with a triangle, or multiplies by one, in place. The triangle is halved until it fits the leaf kernel, which
// leaves nearly all the work to products.
#pragma once

#include "tilegemm/algorithm/leaf.cuh"
#include "tilegemm/runtime/call.cuh"
#include "tilegemm/runtime/check_triangular.hpp"

namespace tilegemm::detail {

class Halving {
 public:
  Halving(const InPlaceArguments& arguments, int leaf_order) : arguments_(arguments), leaf_order_(leaf_order) {}

  // Calls leaf(a, b, alpha) and update(arguments), in the order in which they must run.
  template <class Leaf, class Update>
  Status walk(bool divides, Range part, Complex<double> alpha, const Leaf& leaf, const Update& update) const {
    if (part.count <= leaf_order_) return leaf(block_of_a(part, part), rows_of_b(part), alpha);
    // Powers of two keep the blocks aligned, and make most products alike.
    int top = leaf_order_;
    while (top < part.count - top) top *= 2;
    Range source{part.first, top};
    Range target{part.first + top, part.count - top};
    if (arguments_.a.structure == Structure::upper) swap_values(source, target);
    TILEGEMM_TRY(walk(divides, divides ? source : target, alpha, leaf, update));
    TILEGEMM_TRY(update(divides ? product(source, target, -1, alpha) : product(source, target, alpha, 1)));
    return walk(divides, divides ? target : source, divides ? 1 : alpha, leaf, update);
  }

  // B = 0, with neither matrix read.
  [[nodiscard]] Arguments clearing() const { return product({}, all(), 0, 0); }

  [[nodiscard]] Range all() const { return {0, static_cast<int>(arguments_.b.geometry.rows)}; }

 private:
  [[nodiscard]] Arguments product(Range source, Range target, Complex<double> alpha, Complex<double> beta) const {
    Arguments product{block_of_a(target, source), rows_of_b(source), rows_of_b(target),
                      with_factors(arguments_.options, alpha, beta)};
    product.a.structure = Structure::dense;
    product.a.geometry.option = MaskOption::none;
    product.c.name = 'C';
    return product;
  }

  [[nodiscard]] ErasedView block_of_a(Range rows, Range cols) const { return block_of(arguments_.a, rows, cols); }

  [[nodiscard]] ErasedView rows_of_b(Range rows) const {
    return block_of(arguments_.b, rows, {0, static_cast<int>(arguments_.b.geometry.cols)});
  }

  static ErasedView block_of(const ErasedView& whole, Range rows, Range cols) {
    ErasedView block = whole;
    block.geometry.planes = {};
    for (const Range side : {rows, cols}) {
      block.keep_rows(side);
      block.transpose();
    }
    // A plan takes null pointers, and offsets from those would seem to overlap.
    if (whole.address == 0) block.address = 0;
    return block;
  }

  const InPlaceArguments& arguments_;
  int leaf_order_;
};

template <class T, class Operation, class Device>
Status run_in_place(const InPlaceArguments& arguments, ProductCall multiply) {
  TILEGEMM_TRY(check_in_place(arguments, false));
  if (arguments.b.empty()) return {};
  const Options& options = arguments.options;
  Device device(options.stream);
  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  const Halving halving(arguments, max_leaf_order<T>(facts));
  if (factor_as<T>(alpha_of(options)) == 0) return multiply(halving.clearing());
  const SmLimit limit = sm_limit(options.max_sms, facts);
  bool follows_leaf = false;
  const auto leaf = [&](const ErasedView& a, const ErasedView& b, Complex<double> alpha) {
    enqueue_leaf<T, Operation>(a, b, alpha, std::exchange(follows_leaf, true), limit, facts, device);
    return device.status();
  };
  return halving.walk(Operation::divides, halving.all(), alpha_of(options), leaf, multiply);
}

// Its products share one workspace, so the plan is that of the one that needs most, or else of the largest.
template <class T, class Device>
Plan plan_in_place(const InPlaceArguments& arguments, Plan (*plan_product)(const Arguments& arguments)) {
  Plan most{check_in_place(arguments, true)};
  if (!most.status.ok() || arguments.b.empty()) return most;
  DeviceFacts facts;
  most.status = Device(arguments.options.stream).open(facts);
  if (!most.status.ok()) return most;
  const Halving halving(arguments, max_leaf_order<T>(facts));
  const auto weight = [](const Plan& plan) { return std::pair(plan.workspace_bytes, plan.decision.request.shape.k); };
  const auto update = [&](const Arguments& product) {
    const Plan plan = plan_product(product);
    if (weight(plan) > weight(most)) most = plan;
    return plan.status;
  };
  const Status status = halving.walk(true, halving.all(), 1, [](const auto&...) { return Status{}; }, update);
  return status.ok() ? most : Plan{status};
}

template <bool Report, Math M, class A, class B>
constexpr bool check_in_place_call() {
  // clang-format off
  TILEGEMM_RULES(check_in_place_types, A, B)
  TILEGEMM_RULES(check_math, ValueOf<B>, M)
  return true;
  // clang-format on
}

template <class Operation, Math M, class Device, bool Masked = false, class A, class B>
Status in_place(const A& a, const B& b, const Options& options) {
  if constexpr (check_in_place_call<false, M, A, B>()) {
    return run_in_place<ValueOf<B>, Operation, Device>({erase('A', a), erase('B', b), options},
                                                       multiply_erased<M, UpdateSignature<A, B, Masked>, Device>);
  } else {
    check_in_place_call<true, M, A, B>();
    return {};
  }
}

template <Math M, class Device, class A, class B>
Plan plan_in_place(const A& a, const B& b, const Options& options) {
  if constexpr (check_in_place_call<false, M, A, B>()) {
    return plan_in_place<ValueOf<B>, Device>({erase('A', a), erase('B', b), options},
                                             call_erased<M, UpdateSignature<A, B>, Device, true>);
  } else {
    check_in_place_call<true, M, A, B>();
    return {};
  }
}

}  // namespace tilegemm::detail
