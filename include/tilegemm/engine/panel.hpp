// The panel engine: a short k on the CUDA cores.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/panel.cuh"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/plan/candidate.hpp"
#include "tilegemm/tile/product_facts.hpp"

namespace tilegemm::detail {

class PanelEngine : public ScheduledEngine {
 public:
  static constexpr void fill_defaults(Policy& p, ElementType in) {
    fill(p.block, {1024, 32, is_complex(in) ? short_panel_k : 32});
    fill(p.threads.m, 1);
    fill(p.threads.n, PanelLayout::threads);
    fill(p.vector, 1);
    fill(p.stages, 2);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULES(check_streaming<Report>(p, s, 2));
    TILEGEMM_RULE(p.block.n <= 256 && p.block.k <= 32 && p.vector == 1 && p.split_k <= 1,
                  "on panel block.n must be at most 256, block.k at most 32, and vector and split_k 1");
    TILEGEMM_RULE(!is_complex(s.a.element) || p.block.k <= short_panel_k,
                  "on panel block.k is at most 8 for complex inputs");
    return {};
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return product_kernel(Family::panel, s, {.block = {0, 0, p.block.k <= short_panel_k ? short_panel_k : 32}});
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& policy) {
    const PanelLayout layout = layout_of(spec);
    return {.needs = {75},
            .throughput = fma_throughput(spec.signature.a.element),
            .threads = PanelLayout::threads,
            .shared_bytes = 2 * layout.chunk_size() * layout.in_bytes,
            .blocks_per_sm = layout.blocks_per_sm(),
            .max_k = policy.block.k,
            .splits_k = false,
            .sums_in_clusters = false,
            .moves_elements = true,
            .shapes = shapes};
  }

 private:
  static constexpr PanelLayout layout_of(const KernelSpec& spec) {
    return {spec.tile.block.k, element_bytes(spec.signature.a.element), element_bytes(spec.signature.scalar())};
  }

  // Offers tiles as wide as C if the threads allow, with few rows and with many.
  static int shapes(const Candidate& largest, const Request& request, int /*multiprocessors*/, Candidate* shapes) {
    const Shape& shape = request.shape;
    const PanelLayout layout = layout_of(largest.spec);
    if (layout.is_long() && shape.k <= short_panel_k) return 0;
    Policy policy = largest.policy;
    policy.block.k = round_up(max(shape.k, 1), layout.width());
    policy.block.n = min(shape.n, PanelLayout::threads);
    int count = 0;
    for (const int entries : {1 << 17, 1 << 15, 1 << 13, 1 << 11}) {
      const int chunk = panel_chunk_rows(layout.chunk_size() / panel_pitch(policy.block.k, layout.width()),
                                         policy.block.n, layout.columns(), layout.group());
      const int rows = clamp(entries / (policy.block.n + policy.block.k), 8, max_policy_number);
      policy.block.m = min(rows > chunk ? rows / chunk * chunk : rows, shape.m);
      if (count > 0 && policy.block.m == shapes[count - 1].policy.block.m) continue;
      shapes[count] = largest;
      shapes[count].policy = policy;
      shapes[count++].kernel.max_k = policy.block.k;
    }
    return count;
  }
};

}  // namespace tilegemm::detail
