// The panel engine with `lean`, which has one tile.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/lean_panel.cuh"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/tile/product_facts.hpp"

namespace tilegemm::detail {

class LeanPanelEngine {
 public:
  static constexpr void fill_defaults(Policy& p, ElementType /*in*/) {
    fill(p.block, lean_panel_block);
    fill(p.threads.m, 1);
    fill(p.threads.n, lean_panel_block.n);
    fill(p.vector, 1);
    fill(p.stages, 2);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(
        p.block.m == lean_panel_block.m && p.block.n == lean_panel_block.n && p.block.k <= 32 && p.vector == 1,
        "a lean panel policy has a block of 8 x 256, a block.k of at most 32, and a vector of 1");
    return check_streaming<Report>(p, s, 2);
  }

  static constexpr KernelSpec kernel(const Policy& /*policy*/, const Signature& s, bool /*narrows*/) {
    return product_kernel(Family::lean_panel, s);
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    return {.needs = {75},
            .throughput = fma_throughput(spec.signature.a.element),
            .threads = p.threads.n,
            .blocks_per_sm = lean_panel_blocks_per_sm(element_bytes(spec.signature.scalar())),
            .max_k = p.block.k,
            .splits_k = false,
            .sums_in_clusters = false,
            .needs_l1 = true,
            .moves_elements = true,
            .shapes = shapes};
  }

  TILEGEMM_OUTLINE static void launch(const Piece& piece, Device& device) {
    launch_lean_on_global_operands(piece, device, /*x_goes_across=*/true);
  }

 private:
  // Under max_sms each wave would be a launch.
  static int shapes(const Candidate& entry, const Request& request, int /*multiprocessors*/, Candidate* shapes) {
    shapes[0].policy.block.k = max(request.shape.k, 1);
    return request.max_sms == 0 && 2 * request.shape.n >= entry.policy.block.n ? 1 : 0;
  }
};

}  // namespace tilegemm::detail
