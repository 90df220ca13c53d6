// The simt engine: the multistage loop on fused multiply-adds.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/multistage.hpp"
#include "tilegemm/engine/policy_rules.hpp"

namespace tilegemm::detail {

struct SimtEngine : ScheduledEngine {
  static constexpr void fill_defaults(Policy& p, ElementType in) {
    fill(p.block, element_bytes(in) >= 8 ? Policy::Block{64, 64, 8} : Policy::Block{128, 128, 16});
    fill(p.threads.m, largest_divisor(p.block.m, 16));
    fill(p.threads.n, largest_divisor(p.block.n, 16));
    fill(p.stages, 2);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(p.math == Math::native, "Math::tf32 needs the mma or wgmma engine");
    TILEGEMM_RULES(check_lone_block<Report>(p));
    TILEGEMM_RULE(p.block.m % p.threads.m == 0 && p.block.n % p.threads.n == 0,
                  "threads.m must divide block.m and threads.n must divide block.n");
    TILEGEMM_RULES(check_outputs_per_thread<Report>(p));
    TILEGEMM_RULES(check_vector<Report>(p, s.a.element));
    TILEGEMM_RULE(p.stages <= 4, "stages must be 1...4 on simt");
    return {};
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return product_kernel(Family::simt, s, tile_of(p));
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& /*policy*/) {
    const Signature& s = spec.signature;
    return multistage_traits(spec, simt_facts(spec.tile, s.a.element, s.a_major, s.b_major, s.masked,
                                              simt_transposes(spec.tile, s.a.element)));
  }
};

}  // namespace tilegemm::detail
