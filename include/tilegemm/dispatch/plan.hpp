// Plans: what a call would do, and why, in words.
#pragma once

#include <cinttypes>
#include <string>

#include "tilegemm/core/status.hpp"
#include "tilegemm/dispatch/choose.hpp"

namespace tilegemm {
namespace detail {

inline const char* name_of(Engine engine) {
  constexpr const char* names[] = {"simt", "mma", "wgmma", "small_k"};
  return names[static_cast<int>(engine)];
}

// Why an option cannot run, and what to do about it.
inline Status explain(const Candidate& candidate, const Option& option, const Request& request, const DeviceFacts& facts) {
  const Policy& policy = candidate.policy;
  const char* const engine = name_of(policy.engine);
  const char* const suffix = candidate.needs.hopper_only ? "a" : "";
  switch (option.obstacle) {
    case Obstacle::not_compiled:
      return TILEGEMM_REFUSAL(unsupported, "the %s kernel is not in this program, whose code is for sm_%d: compile with -arch=sm_%d%s",
                              engine, facts.code.sm, facts.sm, facts.best_code().hopper_only ? "a" : "");
    case Obstacle::old_device:
      return TILEGEMM_REFUSAL(unsupported, "the %s kernel needs -arch=sm_%d%s and a GPU that runs it, but this GPU is sm_%d",
                              engine, candidate.needs.sm, suffix, facts.sm);
    case Obstacle::shared_memory:
      return TILEGEMM_REFUSAL(unsupported, "the %s kernel needs %d bytes of shared memory, but this GPU gives a block %d",
                              engine, candidate.shared_bytes, facts.shared_bytes_per_block);
    case Obstacle::workspace:
      return TILEGEMM_REFUSAL(workspace_too_small, "the %s kernel needs a workspace of %" PRId64 " bytes, but was given %" PRId64,
                              engine, workspace_for(option.scratch_bytes), request.workspace_limit);
    case Obstacle::too_deep:
      return TILEGEMM_REFUSAL(unsupported, "k is %d, but the small_k kernel's block.k is %d", request.shape.k, policy.block.k);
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
  Request request;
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
    if (notes.launch.candidate < 0) return "nothing to do: the output is empty";

    const detail::Request& request = notes.request;
    const detail::Shape& shape = request.shape;
    const detail::Schedule& schedule = notes.launch.schedule;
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
    add(", for %d x %dx%dx%d: %" PRId64 " tiles on %d blocks", shape.batches, shape.m, shape.n, shape.k, schedule.tiles(),
        schedule.workers() * detail::cluster_size(policy));
    if (schedule.split_tiles() > 0) add(", %" PRId64 " of them split %d ways along k", schedule.split_tiles(), schedule.slices());
    add("; workspace %zu bytes; policy %s", workspace_bytes, to_string(policy).c_str());
    if (!request.a.aligned || !request.b.aligned) text += "; slower because an input's rows are not aligned to 16 bytes";
    if (!request.c.aligned) text += "; slower because C's rows are not aligned to 16 bytes";
    if (!notes.faster.ok()) add("; a faster kernel is ruled out: %s", notes.faster.message());
    return text;
  }
};

namespace detail {

inline void complete_plan(Plan& plan, const Candidate* candidates, int count, bool automatic, const DeviceFacts& facts) {
  const Request& request = plan.notes.request;
  const Choice choice = choose(candidates, count, automatic, request, facts);
  if (choice.excluded.clocks < choice.best.clocks) {
    plan.notes.faster = explain(candidates[choice.excluded.candidate], choice.excluded, request, facts);
  }
  if (choice.best.candidate < 0) {
    plan.status = plan.notes.faster.ok() ? TILEGEMM_REFUSAL(unsupported, "no kernel runs on this sm_%d GPU", facts.sm)
                                         : plan.notes.faster;
    plan.workspace_bytes = workspace_for(choice.excluded.scratch_bytes);
    return;
  }
  const Candidate& chosen = candidates[choice.best.candidate];
  plan.notes.launch = arrange(chosen, choice.best, request, facts);
  plan.workspace_bytes = workspace_for(choice.best.scratch_bytes);
  plan.policy = chosen.policy;
  plan.policy.split_k = choice.best.split.slices;
}

}  // namespace detail
}  // namespace tilegemm
