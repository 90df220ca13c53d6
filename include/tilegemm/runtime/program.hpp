// A signature's candidates, and the kernels that they may launch. All of it works at compile time and at run time.
#pragma once

#include "tilegemm/core/selection.hpp"
#include "tilegemm/method/fused/pass.hpp"
#include "tilegemm/method/grouped/pass.hpp"
#include "tilegemm/method/methods.hpp"
#include "tilegemm/method/symmetric/pass.hpp"
#include "tilegemm/plan/choose.hpp"

namespace tilegemm::detail {

constexpr Candidate candidate_for(const Policy& entry, const Signature& s, bool narrows) {
  // A narrower tile, or a sum of slices, would cut the blocks whose scales a sink computes.
  const int scaled_columns = FusedPass::scaled_columns(s);
  narrows &= scaled_columns == 0;
  return with_method(s, entry.math, [&](IsMethod auto method) {
    const Policy policy = method.with_defaults(entry, s);
    const KernelSpec spec = method.kernel(policy, s.is_fused ? s.bare() : s, narrows);
    Candidate candidate{policy, method.traits(spec, policy), &decltype(method)::model, 0, spec};
    if (s.is_fused) candidate.spec = method.kernel(policy, FusedPass::for_kernel(s, candidate), narrows);
    if (candidate.spec.signature.c.scales_in_sink && scaled_columns > chunk_cols) candidate.kernel.splits_k = false;
    if (cuts_c(s.cut)) candidate.kernel.splits_k = false;
    int passes = 0;
    if (s.assembled) candidate.passes[passes++] = &AssemblingPass::pass;
    if (s.indexed) candidate.passes[passes++] = &GroupedPass::pass;
    if (s.is_fused) candidate.passes[passes++] = &FusedPass::pass;
    return candidate;
  });
}

// The signature and the math must have passed check_product.
template <int Report>
constexpr Flaw check_policy(const Policy& p, const Signature& s) {
  // clang-format off
  TILEGEMM_RULE(has_numbers_in_range(p), "every number in a policy must be in 0...4096, or for split_tiles 0 or more");
  TILEGEMM_RULE(!p.ping_pong || (p.engine == Engine::wgmma && (p.math == Math::native || p.math == Math::tf32) && p.cluster_k <= 1),
                "ping_pong is for the wgmma engine, with Math::native or Math::tf32, and without cluster_k");
  TILEGEMM_RULE(!p.lean || (p.engine != Engine::mma && p.engine != Engine::small_k &&
                            (p.math == Math::native || p.math == Math::tf32 || p.math == Math::fp8_fast_sum) &&
                            !p.ping_pong && p.split_k <= 1 && s.is_simple()),
                "lean is for the wgmma, simt, panel and gemv engines, on inputs as they are, without ping_pong, split_k, masks, groups or a fused epilogue");
  TILEGEMM_RULE(p.split_in_registers == Policy::Inputs{} ||
                    (with_method(s, p.math, [](IsMethod auto method) { return requires { method.splits_in_registers; }; }) && !(p.split_in_registers.b && s.is_fused)),
                "split_in_registers is for float inputs that are multiplied as halves, and for B only without a fused epilogue");
  TILEGEMM_RULES(with_method(s, p.math, [&](IsMethod auto method) {
    return method.template check<Report>(method.with_defaults(p, s), s.is_fused ? s.bare() : s);
  }));
  const Candidate candidate = candidate_for(p, s, false);
  TILEGEMM_RULE(candidate.kernel.takes(s.cut, s.indexed),
                "a policy for grouped or gathered inputs must multiply them as they are, and groups cut k on wgmma only for 16-bit inputs, and on gemv not for narrow ones");
  TILEGEMM_RULE(!cuts_c(s.cut) || p.split_k <= 1, "with groups along m or n there is no split_k; cluster_k shares a long k");
  TILEGEMM_RULE(s.cut != Cut::k || p.split_k <= 1 || p.split_tiles == 0, "with groups along k the lengths decide which tiles are split, so split_tiles must be 0");
  TILEGEMM_RULE(cluster_size(candidate.policy) <= max_cluster_size, "a cluster has at most 8 blocks, those along k included");
  TILEGEMM_RULE(p.cluster_k <= 1 || candidate.kernel.sums_in_clusters,
                "this kernel has no cluster_k: it does not split k, or its block is a single warp or under four rows");
  TILEGEMM_RULE(candidate.kernel.shared_bytes <= max_shared_bytes,
                "the policy needs more than 227 KiB of shared memory: use a smaller block or fewer stages");
  // clang-format on
  return {};
}

// All that can run for one signature. The planner remembers choices by its address, so it must never move.
struct Program {
  Signature signature;
  Selection selection;
  Choice (*choose)(const Candidates& candidates, const Request& request, const DeviceFacts& facts) = nullptr;
  // What an empty product does, if anything.
  void (*enqueue_empty)(const Product& product, SmLimit limit, Device& device) = nullptr;
  int count = 0;
  Candidate list[max_entries] = {};

  [[nodiscard]] constexpr Candidates candidates() const { return {list, count, choose, selection.policy.math}; }
};

constexpr Program program_for(const Signature& s, const Selection& selection) {
  Table table{s.masked, s.is_simple(), s.epilogue.arithmetic >= heavy_arithmetic, selection.compiles_on_demand};
  if (selection.is_automatic) {
    const Math math = selection.policy.math;
    with_method(s, math, [&](IsMethod auto method) { method.add_entries(table, s, math); });
  } else {
    table.add({selection.policy});
  }
  Program program{s, selection, selection.is_automatic ? choose_cheapest : follow_policy,
                  s.epilogue.reductions > 0 ? FusedPass::enqueue_empty_reductions : nullptr, table.count};
  for (int i = 0; i < table.count; ++i) {
    const Table::Entry& entry = table.entries[i];
    Candidate& candidate = program.list[i] = candidate_for(entry.policy, s, selection.is_automatic && entry.narrows);
    candidate.spec.yields_to_hopper = entry.yields_to_hopper;
    const bool is_used = candidate.kernel.takes(s.cut, s.indexed) && (s.cut == Cut::none || !entry.is_fitting);
    candidate.entry = is_used ? i : -1;
  }
  return program;
}

constexpr void list_kernels(KernelList& list, const Signature& s, const Candidate& candidate, Needs needs) {
  with_method(s, candidate.policy.math, [&](IsMethod auto method) { method.list_kernels(list, candidate, needs); });
  if (s.assembled) AssemblingPass::list_kernels(list, s);
  if (s.indexed) GroupedPass::list_kernels(list, s);
  if (s.is_fused) FusedPass::list_kernels(list, s, candidate);
}

// The kernels of those candidates that code for `target` can run.
constexpr KernelList kernels_of(const Program& program, Target target = {INT32_MAX, true}) {
  KernelList list;
  for (int i = 0; i < program.count; ++i) {
    const Candidate& candidate = program.list[i];
    const KernelTraits& kernel = candidate.kernel;
    const bool is_automatic = program.selection.is_automatic;
    const bool may_pack = is_automatic || kernel.uses_tma || kernel.k_major_only || program.signature.indexed ||
                          candidate.policy.pack.a || candidate.policy.pack.b;
    if (candidate.entry >= 0 && target.includes(kernel.needs))
      list_kernels(list, program.signature, candidate, {may_pack, is_automatic || candidate.policy.split_k > 1});
  }
  return list;
}

}  // namespace tilegemm::detail
