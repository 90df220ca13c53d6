// The mma engine: the multistage loop on the tensor cores, a warp at a time.
#pragma once

#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/tile/conjugating.cuh"
#include "tilegemm/tile/mma_product.cuh"

namespace tilegemm::detail {

struct MmaEngine : GlobalLoadEngine {
  template <class Tile, class A, class B>
  using Product = Conjugating<MmaProduct<Tile, A, B>>;

  template <class Tile, class Sig, class Scheduler>
  using Kernel = MultistageKernel<Tile, Product<Tile, GlobalA<Sig>, GlobalB<Sig>>, Scheduler, GlobalA<Sig>,
                                  GlobalB<Sig>, SinkFor<Sig>>;

  // Halves the warp's tile along its longer side until it fits in registers and there are four warps.
  template <class In, Math M>
  static constexpr void fill_defaults(Policy& p) {
    fill(p.block, {128 / parts_of<In>, 128 / parts_of<In>, max(64 / bytes_of<In>, 16)});
    int warps_m = max(1, p.threads.m / warp_lanes.m);
    int warps_n = max(1, p.threads.n / warp_lanes.n);
    while (true) {
      const int rows = p.block.m / warps_m;
      const int cols = p.block.n / warps_n;
      if (rows * cols * bytes_of<typename arch::MmaFor<In, M>::Sum> <= 16384 && warps_m * warps_n >= 4) break;
      const bool halves_m = p.threads.m == 0 && rows % 32 == 0 && rows > 0;
      const bool halves_n = p.threads.n == 0 && cols % 16 == 0 && cols > 0;
      if (!halves_m && !halves_n) break;
      (halves_m && (rows > cols || !halves_n) ? warps_m : warps_n) *= 2;
    }
    fill(p.threads.m, warps_m * warp_lanes.m);
    fill(p.threads.n, warps_n * warp_lanes.n);
    fill(p.stages, 3);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using In = typename Sig::In;
    // clang-format off
    TILEGEMM_RULES(check_lone_block, P)
    TILEGEMM_RULE(P.threads.m % warp_lanes.m == 0 && P.threads.n % warp_lanes.n == 0,
                  "on mma a warp is 8 x 4 threads, so threads.m must be a multiple of 8 and threads.n of 4")
    TILEGEMM_RULE(P.block.m % (2 * P.threads.m) == 0 && P.block.n % (2 * P.threads.n) == 0 &&
                      P.block.k % max(arch::MmaFor<In, P.math>::k, 8) == 0,
                  "on mma block.m must be a multiple of 2 * threads.m, block.n of 2 * threads.n, and block.k of 8, or "
                  "of 16 for 16-bit inputs")
    TILEGEMM_RULES(check_outputs_per_thread, P)
    TILEGEMM_RULES(check_vector, P, In)
    TILEGEMM_RULE(P.stages <= 8, "stages must be 1...8 on mma")
    return true;
    // clang-format on
  }
};

}  // namespace tilegemm::detail
