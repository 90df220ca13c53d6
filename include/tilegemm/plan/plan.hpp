// Plans: what a call would do, and why, in words.
#pragma once

#include <cinttypes>
#include <string>

#include "tilegemm/core/status.hpp"
#include "tilegemm/plan/choose.hpp"

namespace tilegemm {
namespace detail {

// Why an option cannot run, and what to do about it.
inline Status explain(const Candidate& candidate, const Option& option, const Request& request,
                      const DeviceFacts& facts) {
  const Policy& policy = candidate.policy;
  const char* const engine = name_of(policy.engine);
  const char* const suffix = candidate.needs.hopper_only ? "a" : "";
  switch (option.obstacle) {
    case Obstacle::not_compiled:
      return TILEGEMM_REFUSAL(
          unsupported, "the %s kernel is not in this program, whose code is for sm_%d: compile with -arch=sm_%d%s",
          engine, facts.code.sm, facts.sm, facts.best_code().hopper_only ? "a" : "");
    case Obstacle::old_device:
      return TILEGEMM_REFUSAL(unsupported,
                              "the %s kernel needs -arch=sm_%d%s and a GPU that runs it, but this GPU is sm_%d", engine,
                              candidate.needs.sm, suffix, facts.sm);
    case Obstacle::shared_memory:
      return TILEGEMM_REFUSAL(unsupported,
                              "the %s kernel needs %d bytes of shared memory, but this GPU gives a block %d", engine,
                              candidate.shared_bytes, facts.shared_bytes_per_block);
    case Obstacle::workspace:
      return TILEGEMM_REFUSAL(workspace_too_small,
                              "the %s kernel needs a workspace of %" PRId64 " bytes, but was given %" PRId64, engine,
                              workspace_for(option.scratch.bytes), request.workspace_limit);
    case Obstacle::too_deep:
      return TILEGEMM_REFUSAL(unsupported, "k is %d, but the small_k kernel's block.k is %d", request.shape.k,
                              policy.block.k);
    case Obstacle::too_few_sms:
      return TILEGEMM_REFUSAL(unsupported, "max_sms is %d, but the kernel's clusters have %d blocks", request.max_sms,
                              cluster_size(policy));
    case Obstacle::none:
      break;
  }
  return {};
}

// What describe() tells besides the policy.
struct PlanNotes {
  Launch launch;
  Math wanted = Math::native;
  Status faster;  // what keeps a faster kernel out, if anything does
};

}  // namespace detail

struct Plan {
  Status status;
  std::size_t workspace_bytes = 0;  // a workspace of this size, at any address, is enough for this plan
  Policy policy = {};               // the kernel, with every number filled in
  detail::PlanNotes notes = {};

  // Which kernel runs, and why not a faster one.
  [[nodiscard]] std::string describe() const {
    if (!status.ok()) return std::string("refused: ") + status.message();
    if (notes.launch.option.candidate < 0) return "nothing to do: the output is empty";

    const detail::Request& request = notes.launch.request;
    const detail::Shape& shape = request.shape;
    const detail::Schedule& schedule = notes.launch.schedule;
    const detail::ScratchLayout& scratch = notes.launch.option.scratch;
    std::string text;
    const auto add = [&](const char* format, auto... values) {
      char line[400];
      std::snprintf(line, sizeof line, format, values...);
      text += line;
    };
    add("%s kernel, %dx%dx%d tiles", detail::name_of(policy.engine), policy.block.m, policy.block.n, policy.block.k);
    if (policy.engine != Engine::simt && detail::accumulator_bytes(policy, request.in) == 8) {
      text += " on the FP64 tensor cores";
    }
    add(", for %d x %dx%dx%d: %" PRId64 " tiles on %d blocks", shape.batches, shape.m, shape.n, shape.k,
        schedule.tiles(), detail::blocks_for(notes.launch.kernel, schedule));
    if (schedule.split_tiles() > 0)
      add(", %" PRId64 " of them split %d ways along k", schedule.split_tiles(), schedule.slices());
    if (scratch.piece_batches < shape.batches) add(", %d batches at a time", scratch.piece_batches);
    add("; workspace %zu bytes; policy %s", workspace_bytes, to_string(policy).c_str());
    if (policy.math == Math::emulated) {
      text += "; emulated with three half-precision products";
      if (notes.launch.option.probes) text += ", unless the guard rejects many of the first tiles";
    } else if (scratch.a.exists() || scratch.b.exists()) {
      text += "; an input is first copied to a form that is faster to read";
    } else if (!request.a.aligned() || !request.b.aligned()) {
      text += "; slower because an input's rows are not aligned to 16 bytes";
    }
    if (!request.c.aligned()) text += "; slower because C's rows are not aligned to 16 bytes";
    if (policy.math != notes.wanted) {
      add("; native math, because %s math would not pay or cannot run here",
          notes.wanted == Math::tf32 ? "tf32" : "emulated");
    }
    if (!notes.faster.ok()) add("; a faster kernel is ruled out: %s", notes.faster.message());
    return text;
  }
};

namespace detail {

__attribute__((noinline)) inline void complete_plan(Plan& plan, const Candidates& candidates,
                                                    const DeviceFacts& facts) {
  Launch& launch = plan.notes.launch;
  const Choice& choice = remembered_choice(candidates, launch.request, facts);
  if (choice.excluded.clocks < choice.best.clocks) {
    plan.notes.faster = explain(candidates.list[choice.excluded.candidate], choice.excluded, launch.request, facts);
  }
  if (choice.best.candidate < 0) {
    plan.status = plan.notes.faster.ok() ? TILEGEMM_REFUSAL(unsupported, "no kernel runs on this sm_%d GPU", facts.sm)
                                         : plan.notes.faster;
    plan.workspace_bytes = workspace_for(choice.excluded.scratch.bytes);
    return;
  }
  launch.adopt(candidates.list[choice.best.candidate], choice.best, facts);
  plan.workspace_bytes = workspace_for(choice.best.scratch.bytes);
  plan.policy = launch.kernel.policy;
  plan.policy.split_k = choice.best.split.slices;
}

}  // namespace detail
}  // namespace tilegemm
