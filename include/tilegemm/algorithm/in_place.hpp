// Solves with a triangle, or multiplies by one, in place. The triangle is halved until it fits the leaf kernel, which
// leaves nearly all the work to products. A solve with a single right-hand side has a kernel of its own.
#pragma once

#include <utility>

#include "tilegemm/algorithm/vector_solve.hpp"
#include "tilegemm/plan/kernel_list.hpp"
#include "tilegemm/plan/plan.hpp"

namespace tilegemm::detail {

// Lists the kernels that it needs besides those of its products.
constexpr void list_in_place(KernelList& list, ElementType element, InPlace operation) {
  list.add(leaf_kernel(Family::leaf, element, operation));
  list.add(leaf_kernel(Family::tiny_leaf, element, operation));
  if (operation == InPlace::solve) list.add(element_kernel(Family::vector_solve, element));
}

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

TILEGEMM_OUTLINE inline Status run_in_place(const InPlaceArguments& arguments, ElementType element, InPlace operation,
                                            Device& device, FunctionRef<Status(const Arguments&)> multiply) {
  TILEGEMM_TRY(check_in_place(arguments, false));
  if (arguments.b.empty()) return {};
  const Options& options = arguments.options;
  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  const Halving halving(arguments, max_leaf_order(element, facts));
  if (rounded_to(element, alpha_of(options)) == 0) return multiply(halving.clearing());
  const SmLimit limit = sm_limit(options.max_sms, facts);
  const Geometry& sizes = arguments.b.geometry;
  if (operation == InPlace::solve && sizes.cols * sizes.batch_count == 1 && sizes.rows > warp_size &&
      limit.max_sms == 0) {
    enqueue_vector_solve(element, arguments.a, arguments.b, alpha_of(options), facts, device);
    return device.status();
  }
  bool follows_leaf = false;
  const auto leaf = [&](const ErasedView& a, const ErasedView& b, Complex<double> alpha) {
    enqueue_leaf(element, operation, a, b, alpha, std::exchange(follows_leaf, true), limit, facts, device);
    return device.status();
  };
  return halving.walk(operation == InPlace::solve, halving.all(), alpha_of(options), leaf, multiply);
}

// Its products share one workspace, so the plan is that of the one that needs most, or else of the largest.
TILEGEMM_OUTLINE inline Plan plan_in_place(const InPlaceArguments& arguments, ElementType element, Device& device,
                                           FunctionRef<Plan(const Arguments&)> plan_product) {
  Plan most{check_in_place(arguments, true)};
  if (!most.status.ok() || arguments.b.empty()) return most;
  DeviceFacts facts;
  most.status = device.open(facts);
  if (!most.status.ok()) return most;
  const Halving halving(arguments, max_leaf_order(element, facts));
  const auto weight = [](const Plan& plan) { return std::pair(plan.workspace_bytes, plan.decision.request.shape.k); };
  const auto update = [&](const Arguments& product) {
    const Plan plan = plan_product(product);
    if (weight(plan) > weight(most)) most = plan;
    return plan.status;
  };
  const Status status = halving.walk(true, halving.all(), 1, [](const auto&...) { return Status{}; }, update);
  return status.ok() ? most : Plan{status};
}

}  // namespace tilegemm::detail
