// The mma engine: the multistage loop on the tensor cores, a warp at a time.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/multistage.hpp"
#include "tilegemm/engine/policy_rules.hpp"

namespace tilegemm::detail {

struct MmaEngine : ScheduledEngine {
  // Halves the warp's tile along its longer side until it fits in registers and there are four warps.
  static constexpr void fill_defaults(Policy& p, ElementType in) {
    const int side = is_complex(in) ? 64 : 128;
    fill(p.block, {side, side, max(64 / element_bytes(in), 16)});
    int warps_m = max(1, p.threads.m / warp_lanes.m);
    int warps_n = max(1, p.threads.n / warp_lanes.n);
    while (true) {
      const int rows = p.block.m / warps_m;
      const int cols = p.block.n / warps_n;
      if (rows * cols * arch::mma_for(in, p.math).sum_bytes <= 16384 && warps_m * warps_n >= 4) break;
      const bool halves_m = p.threads.m == 0 && rows % 32 == 0 && rows > 0;
      const bool halves_n = p.threads.n == 0 && cols % 16 == 0 && cols > 0;
      if (!halves_m && !halves_n) break;
      (halves_m && (rows > cols || !halves_n) ? warps_m : warps_n) *= 2;
    }
    fill(p.threads.m, warps_m * warp_lanes.m);
    fill(p.threads.n, warps_n * warp_lanes.n);
    fill(p.stages, 3);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULES(check_lone_block<Report>(p));
    TILEGEMM_RULE(p.threads.m % warp_lanes.m == 0 && p.threads.n % warp_lanes.n == 0,
                  "on mma a warp is 8 x 4 threads, so threads.m must be a multiple of 8 and threads.n of 4");
    TILEGEMM_RULE(p.block.m % (2 * p.threads.m) == 0 && p.block.n % (2 * p.threads.n) == 0 &&
                      p.block.k % max(arch::mma_for(s.a.element, p.math).k, 8) == 0,
                  "on mma block.m must be a multiple of 2 * threads.m, block.n of 2 * threads.n, and block.k of 8, or "
                  "of 16 for 16-bit inputs");
    TILEGEMM_RULES(check_outputs_per_thread<Report>(p));
    TILEGEMM_RULES(check_vector<Report>(p, s.a.element));
    TILEGEMM_RULE(p.stages <= 8, "stages must be 1...8 on mma");
    return {};
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    const bool gathers = p.vector * element_bytes(s.a.element) >= vector_bytes;
    return product_kernel(Family::mma, s, tile_of(p), {gathers, gathers});
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& /*policy*/) {
    const ElementType in = spec.signature.a.element;
    KernelTraits traits = multistage_traits(spec, mma_facts(spec.tile, in, spec.signature.masked));
    if (spec.tile.vector * element_bytes(in) >= vector_bytes) return traits;
    traits.variant = 1;
    traits.loads_unaligned = true;
    traits.shapes = if_unaligned;
    return traits;
  }

 private:
  // A kernel with short vectors spreads even unaligned loads between its multiplications, but has more of them.
  static int if_unaligned(const Candidate& /*entry*/, const Request& request, int /*multiprocessors*/,
                          Candidate* /*shapes*/) {
    return request.a.aligned() && request.b.aligned() ? 0 : 1;
  }
};

}  // namespace tilegemm::detail
