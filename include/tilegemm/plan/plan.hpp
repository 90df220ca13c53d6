// Plans: what a call would do, and why, in words.
#pragma once

#include <cinttypes>
#include <string>

#include "tilegemm/core/status.hpp"
#include "tilegemm/core/text.hpp"
#include "tilegemm/plan/option.hpp"

namespace tilegemm {
namespace detail {

// All that the planner knew and decided.
struct Decision {
  Request request;
  DeviceFacts facts;
  Candidates candidates;
  Choice choice;
  Schedule schedule;             // of the first piece
  std::string description = {};  // in place of all that, if the runtime library decided
};

// Why the excluded option cannot run, and what to do about it.
TILEGEMM_OUTLINE inline Status explain_exclusion(const Decision& decision) {
  const Option& option = decision.choice.excluded;
  const KernelTraits& kernel = option.candidate.kernel;
  const DeviceFacts& facts = decision.facts;
  const Request& request = decision.request;
  const char* const engine = name_of(option.candidate.policy.engine);
  const int64_t bytes = workspace_for(option.scratch.bytes);
  switch (option.obstacle) {
    case Obstacle::not_compiled:
      return TILEGEMM_REFUSAL(
          unsupported, "the %s kernel is not in this program, whose code is for sm_%d: compile with -arch=sm_%d%s",
          engine, facts.code.sm, facts.sm, facts.best_code().hopper_only ? "a" : "");
    case Obstacle::old_device:
      return TILEGEMM_REFUSAL(unsupported,
                              "the %s kernel needs -arch=sm_%d%s and a GPU that runs it, but this GPU is sm_%d", engine,
                              kernel.needs.sm, kernel.needs.hopper_only ? "a" : "", facts.sm);
    case Obstacle::shared_memory:
      return TILEGEMM_REFUSAL(unsupported,
                              "the %s kernel needs %d bytes of shared memory, but this GPU gives a block %d", engine,
                              kernel.shared_bytes, facts.shared_bytes_per_block);
    case Obstacle::workspace:
      return TILEGEMM_REFUSAL(workspace_too_small,
                              "the %s kernel needs a workspace of %" PRId64 " bytes, but %s %" PRId64, engine, bytes,
                              request.pooled ? "the pool gives it" : "was given", request.workspace_limit);
    case Obstacle::no_pool:
      return TILEGEMM_REFUSAL(
          unsupported, "the %s kernel needs a workspace of %" PRId64 " bytes, since this GPU has no memory pools",
          engine, bytes);
    case Obstacle::too_deep:
      return TILEGEMM_REFUSAL(unsupported, "k is %d, but the %s kernel takes at most %d", request.shape.k, engine,
                              kernel.max_k);
    case Obstacle::no_room_for_cluster:
      if (facts.code.sm < 90)
        return TILEGEMM_REFUSAL(unsupported, "clusters need code for sm_90 or later, but this is for sm_%d",
                                facts.code.sm);
      return TILEGEMM_REFUSAL(
          unsupported,
          "max_sms is %d and the context has %d multiprocessors, but the kernel's clusters need %d together",
          request.max_sms, facts.multiprocessors, cluster_size(option.candidate.policy));
    case Obstacle::left_out:
    case Obstacle::none:
      break;
  }
  return TILEGEMM_REFUSAL(unsupported, "no kernel runs on this sm_%d GPU", facts.sm);
}

TILEGEMM_OUTLINE inline Text describe_plan(const Status& status, const Decision& decision) {
  const Option& option = decision.choice.best;
  Text text;
  if (!status.ok() || option.candidate.entry < 0) {
    text.add("%s%s",
             status.ok() ? "nothing to do: the output is empty" : "refused: ", status.ok() ? "" : status.message());
    return text;
  }
  const Policy& policy = option.candidate.policy;
  const Request& request = decision.request;
  const Shape& shape = request.shape;
  const Schedule& schedule = decision.schedule;
  const ScratchLayout& scratch = option.scratch;
  text.add("%s kernel, %dx%dx%d tiles%s, for %d x %dx%dx%d: %" PRId64 " tiles on %d blocks", name_of(policy.engine),
           policy.block.m, policy.block.n, policy.block.k,
           option.candidate.kernel.throughput.unit == Unit::fp64_tensor ? " on the FP64 tensor cores" : "",
           shape.batches, shape.m, shape.n, shape.k, schedule.tiles(), blocks_for(option.candidate, schedule));
  if (shape.cut != Cut::none)
    text.add(", where the batches are groups that share that %c%s", "?mnk"[static_cast<int>(shape.cut)],
             cuts_c(shape.cut) ? " and may have fewer tiles" : "");
  if (schedule.split_tiles() > 0)
    text.add(", %" PRId64 " of them split %d ways along k", schedule.split_tiles(), schedule.slices());
  if (shape.cut == Cut::k && policy.split_k > 1) text.add(", the long ones in up to %d slices", policy.split_k);
  if (policy.cluster_k > 1) text.add(", %d to a tile along k", policy.cluster_k);
  if (scratch.piece_batches < shape.batches) text.add(", %d batches at a time", scratch.piece_batches);
  if (scratch.windows(shape) > 1) text.add(", %dx%d of C at a time", scratch.piece_rows, scratch.piece_cols);
  text.add("; workspace %" PRId64 " bytes; policy ", workspace_for(scratch.bytes));
  add_policy(text, policy);
  const auto copies_always = [&](const MatrixFacts& input, bool copied, bool packed) {
    return copied && !has_standby_copy(input, packed, option.candidate);
  };
  if (option.candidate.method->description != nullptr) {
    text.add("; %s", option.candidate.method->description);
  } else if (copies_always(request.a, scratch.copies.a, policy.pack.a) ||
             copies_always(request.b, scratch.copies.b, policy.pack.b)) {
    text.add("; an input is first copied to a form that is faster to read");
  } else if (option.candidate.gathers(request.a) || option.candidate.gathers(request.b)) {
    text.add("; the kernel gathers its input as it loads it");
  } else if (!request.a.aligned() || !request.b.aligned()) {
    text.add("; slower because an input's rows are not aligned to 16 bytes");
  }
  for (const ScratchLayout::Part& part : scratch.parts) {
    if (part.name != nullptr && part.name->note != nullptr) text.add("; %s", part.name->note);
  }
  if (!request.c.aligned()) text.add("; slower because C's rows are not aligned to 16 bytes");
  if (policy.math != decision.candidates.wanted)
    text.add("; native math, because %s math would not pay or cannot run here", name_of(decision.candidates.wanted));
  if (request.batch_invariant) text.add("; batch_invariant, so k is not split");
  if (decision.choice.excluded.clocks < option.clocks)
    text.add("; a faster kernel is ruled out: %s", explain_exclusion(decision).message());
  return text;
}

}  // namespace detail

struct Plan {
  Status status;
  std::size_t workspace_bytes = 0;  // a workspace of this size, at any address, is enough for this plan
  Policy policy = {};               // with every number filled in; as a call's policy it gives this plan again
  detail::Decision decision = {};

  // Which kernel runs, and why not a faster one.
  [[nodiscard]] std::string describe() const {
    return decision.description.empty() ? detail::describe_plan(status, decision).c_str() : decision.description;
  }
};

namespace detail {

// Plans for the request and the facts that the plan's decision holds.
TILEGEMM_OUTLINE inline void decide(Plan& plan, const Candidates& candidates) {
  Decision& decision = plan.decision;
  decision.candidates = candidates;
  decision.choice = candidates.choose(candidates, decision.request, decision.facts);
  const Option& best = decision.choice.best;
  if (best.candidate.entry < 0) {
    plan.status = explain_exclusion(decision);
    plan.workspace_bytes = workspace_for(decision.choice.excluded.scratch.bytes);
    return;
  }
  decision.schedule = arrange(best.candidate, best.scratch.first_window(), best.scratch.piece_batches, decision.request,
                              decision.facts);
  plan.workspace_bytes = workspace_for(best.scratch.bytes);
  plan.policy = best.candidate.policy;
}

}  // namespace detail
}  // namespace tilegemm
