// The simt engine: the multistage loop on fused multiply-adds.
#pragma once

#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/tile/conjugating.cuh"
#include "tilegemm/tile/simt_product.cuh"

namespace tilegemm::detail {

struct SimtEngine : GlobalLoadEngine {
  template <class Tile, class A, class B>
  using Product = Conjugating<SimtProduct<Tile, A, B>>;

  template <class Tile, class Sig, class Scheduler>
  using Kernel = MultistageKernel<Tile, Product<Tile, GlobalA<Sig>, GlobalB<Sig>>, Scheduler, GlobalA<Sig>,
                                  GlobalB<Sig>, SinkFor<Sig>>;

  template <class In, Math M>
  static constexpr void fill_defaults(Policy& p) {
    fill(p.block, sizeof(In) >= 8 ? Policy::Block{64, 64, 8} : Policy::Block{128, 128, 16});
    fill(p.threads.m, largest_divisor(p.block.m, 16));
    fill(p.threads.n, largest_divisor(p.block.n, 16));
    fill(p.stages, 2);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE(P.math == Math::native, "Math::tf32 needs the mma or wgmma engine")
    TILEGEMM_RULES(check_lone_block, P)
    TILEGEMM_RULE(P.block.m % P.threads.m == 0 && P.block.n % P.threads.n == 0,
                  "threads.m must divide block.m and threads.n must divide block.n")
    TILEGEMM_RULES(check_outputs_per_thread, P)
    TILEGEMM_RULES(check_vector, P, typename Sig::In)
    TILEGEMM_RULE(P.stages <= 4, "stages must be 1...4 on simt")
    return true;
    // clang-format on
  }
};

}  // namespace tilegemm::detail
