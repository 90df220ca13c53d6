// The small_k engine: a short k on the tensor cores.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/engine/small_k.cuh"
#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

struct SmallKEngine : ScheduledEngine {
  static constexpr void fill_defaults(Policy& p, ElementType in) {
    const int width = vector_bytes / element_bytes(in);
    fill(p.threads.m, 4);
    fill(p.threads.n, p.block.n == 0 ? 32 : max(1, p.block.n / width));
    fill(p.block, {element_bytes(in) == 8 ? 128 : 256, p.threads.n * width, 32});
    fill(p.stages, 1);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(p.math == Math::native, "the small_k engine has only Math::native");
    TILEGEMM_RULES(check_lone_block<Report>(p));
    TILEGEMM_RULE(p.threads.m == 4 && p.threads.n % 8 == 0 &&
                      p.block.n == p.threads.n * vector_bytes / element_bytes(s.a.element),
                  "on small_k threads.m must be 4, threads.n a multiple of 8, and block.n must give each of threads.n "
                  "16 bytes of inputs");
    TILEGEMM_RULE(
        p.block.m % 16 == 0 && p.block.k % 16 == 0 && p.block.k <= 64 && p.stages == 1 && p.split_k <= 1,
        "on small_k block.m and block.k must be multiples of 16, block.k at most 64, and stages and split_k 1");
    TILEGEMM_RULE(!s.masked, "the small_k engine takes dense views only");
    return check_vector<Report>(p, s.a.element);
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return product_kernel(Family::small_k, s, tile_of(p));
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& /*policy*/) {
    const TileSpec& tile = spec.tile;
    const ElementType in = spec.signature.a.element;
    const arch::MmaFacts mma = arch::mma_for(in, Math::native);
    const int shared_bytes = shared_tile_bytes(tile.block.m, tile.block.k, element_bytes(in));
    return {.needs = mma.needs,
            .throughput = mma.throughput,
            .threads = tile.thread_count(),
            .shared_bytes = shared_bytes,
            .blocks_per_sm = small_k_blocks_per_sm(tile, shared_bytes, spec.signature.epilogue.bytes),
            .max_k = tile.block.k,
            .splits_k = false,
            .sums_in_clusters = false,
            .streams_output = true};
  }
};

}  // namespace tilegemm::detail
