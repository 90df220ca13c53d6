// The simt engine with `lean`, which has one tile.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/lean_simt.cuh"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/tile/product_facts.hpp"

namespace tilegemm::detail {

class LeanSimtEngine {
 public:
  static constexpr void fill_defaults(Policy& p, ElementType /*in*/) {
    fill(p.block, lean_simt_block);
    fill(p.threads.m, lean_simt_block.m);
    fill(p.threads.n, lean_simt_block.n);
    fill(p.vector, 1);
    fill(p.stages, 2);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& /*signature*/) {
    TILEGEMM_RULE((p.math == Math::native && p.block == lean_simt_block && p.threads == Policy::Grid{16, 16} &&
                   p.vector == 1 && p.stages == 2),
                  "a lean simt policy has Math::native, a block of 16 x 16 x 64, a thread for each entry, a vector of "
                  "1 and 2 stages");
    return check_lone_block<Report>(p);
  }

  static constexpr KernelSpec kernel(const Policy& /*policy*/, const Signature& s, bool /*narrows*/) {
    return product_kernel(Family::lean_simt, s);
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    const int sum_bytes = element_bytes(spec.signature.scalar());
    return {.needs = {75},
            .throughput = fma_throughput(spec.signature.a.element),
            .threads = p.threads.m * p.threads.n,
            .shared_bytes = (p.block.m + p.block.n) * lean_simt_pitch(sum_bytes) * sum_bytes,
            .blocks_per_sm = lean_simt_blocks_per_sm(sum_bytes),
            .splits_k = false,
            .sums_in_clusters = false,
            .loads_to_registers = true,
            .moves_elements = true,
            .shapes = shapes};
  }

  TILEGEMM_OUTLINE static void launch(const Piece& piece, Device& device) {
    launch_lean_on_global_operands(piece, device, /*x_goes_across=*/false);
  }

 private:
  // It is bound by shared memory, so it is not worth a look beyond a few waves. Under max_sms each would be a launch.
  static int shapes(const Candidate& entry, const Request& request, int multiprocessors, Candidate* /*shapes*/) {
    const double tiles = tiles_covering(request.shape, entry.policy.block) * request.shape.batches;
    return request.max_sms == 0 && tiles <= 16.0 * multiprocessors && request.shape.k <= 1024 ? 1 : 0;
  }
};

}  // namespace tilegemm::detail
