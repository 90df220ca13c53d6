// A product from its checked arguments to its launches: plan, find scratch memory, enqueue.
#pragma once

#include <cstdlib>

#include "tilegemm/runtime/check_invariance.hpp"
#include "tilegemm/runtime/check_scaled.hpp"
#include "tilegemm/runtime/program.hpp"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline void log_plan(const Plan& plan) {
  static const char* const setting = std::getenv("TILEGEMM_LOG");
  static const bool wanted = setting != nullptr && setting[0] == '1';
  if (wanted) std::fprintf(stderr, "tilegemm: %s\n", describe_plan(plan.status, plan.decision).c_str());
}

// Takes the plan's scratch memory from the pool. While the device is too full, the call plans again with less: in
// smaller pieces, or on a kernel that needs none.
inline void allocate_or_replan(void*& memory, Plan& plan, const Candidates& candidates, Device& device) {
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

TILEGEMM_OUTLINE inline void enqueue_pieces(const Product& product, const Decision& decision, char* scratch,
                                            Device& device) {
  const Candidate& candidate = decision.choice.best.candidate;
  const int64_t pieces = decision.choice.best.scratch.pieces(decision.request.shape);
  for (int64_t i = 0; i < pieces && device.status().ok(); ++i) {
    Piece piece(product, decision, scratch, i);
    piece.add_sink = add_matrix_sink;
    for (const Pass* pass : candidate.passes) {
      if (pass != nullptr) pass->before(piece, device);
    }
    candidate.method->enqueue(piece, device);
    for (const Pass* pass : candidate.passes) {
      if (pass != nullptr && pass->after != nullptr) pass->after(piece, device);
    }
  }
}

// Runs a plan that has been made for this product.
TILEGEMM_OUTLINE inline Status run_plan(Plan& plan, const Product& product, const Workspace& workspace,
                                        Device& device) {
  const Decision& decision = plan.decision;
  const Shape& shape = decision.request.shape;
  const bool leaves_c_alone = shape.k == 0 && product.beta == 1 && product.links.size() == 0 &&
                              product.fusion == nullptr && shape.c.option == MaskOption::none;
  if (leaves_c_alone) return {};
  void* pooled = nullptr;
  if (decision.request.pooled) {
    allocate_or_replan(pooled, plan, Candidates(decision.candidates), device);
    TILEGEMM_TRY(plan.status);
  } else if (plan.workspace_bytes > 0 && workspace.data() == nullptr) {
    return TILEGEMM_REFUSAL(invalid_argument, "the workspace is a null pointer, but %zu bytes of it are needed",
                            plan.workspace_bytes);
  }
  char* const scratch =
      plan.workspace_bytes > 0 ? align_scratch(decision.request.pooled ? pooled : workspace.data()) : nullptr;
  device.load(product.signature, decision);
  enqueue_pieces(product, decision, scratch, device);
  if (pooled != nullptr) device.release(pooled);
  return device.status();
}

// What is done with valid arguments. It fills in the plan, and returns its status.
using Action = FunctionRef<Status(Plan&, Arguments&, const Program&, Device&)>;

TILEGEMM_OUTLINE inline Status plan_among(const Candidates& candidates, Plan& plan, const Product& product,
                                          const Options& options, Device& device) {
  Decision& decision = plan.decision;
  TILEGEMM_TRY(device.open(decision.facts));
  decision.request = request_of(product, options, decision.facts);
  decide(plan, candidates);
  return plan.status;
}

inline Status plan_only(Plan& plan, Arguments& arguments, const Program& program, Device& device) {
  if (!arguments.has_entries()) return {};
  return plan_among(program.candidates(), plan, product_of(arguments, program.signature), arguments.options, device);
}

inline Status plan_and_run(Plan& plan, Arguments& arguments, const Program& program, Device& device) {
  const Options& options = arguments.options;
  if (arguments.has_entries()) {
    const Product product = product_of(arguments, program.signature);
    TILEGEMM_TRY(plan_among(program.candidates(), plan, product, options, device));
    return run_plan(plan, product, options.workspace, device);
  }
  if (program.enqueue_empty == nullptr || !arguments.c.empty()) return {};
  TILEGEMM_TRY(device.open(plan.decision.facts));
  program.enqueue_empty(product_of(arguments, program.signature), sm_limit(options.max_sms, plan.decision.facts),
                        device);
  return device.status();
}

// The one path of every product.
TILEGEMM_OUTLINE inline Plan multiply(const CallSpec& spec, WithArguments check, const Call& call,
                                      const Program& program, Device& device, Action action) {
  Plan plan;
  plan.status = check(spec, call, [&](Arguments& arguments) {
    TILEGEMM_TRY(check_invariance(arguments, program));
    return action(plan, arguments, program, device);
  });
  log_plan(plan);
  return plan;
}

// The same for plain views, with no epilogue.
inline Plan multiply(const Arguments& arguments, bool planning, const Program& program, Device& device, Action action) {
  const Call call{{arguments.a}, {arguments.b}, {arguments.c}, arguments.options, {}, nullptr, planning};
  return multiply({}, with_plain_arguments, call, program, device, action);
}

}  // namespace tilegemm::detail
