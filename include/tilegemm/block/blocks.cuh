// The engines that BlockGemm offers, and what it asks of a policy.
#pragma once

#include "tilegemm/block/multistage_block.cuh"
#include "tilegemm/block/wgmma_block.cuh"
#include "tilegemm/engine/mma.cuh"
#include "tilegemm/engine/simt.cuh"
#include "tilegemm/engine/wgmma/engine.cuh"

namespace tilegemm::detail {

template <Engine E>
struct BlockEngine {};

template <>
struct BlockEngine<Engine::simt> : SimtEngine {
  template <class Shape, class Sig>
  using Block = MultistageBlock<Shape, SimtProduct<Shape, GlobalA<Sig>, GlobalB<Sig>>>;
};

template <>
struct BlockEngine<Engine::mma> : MmaEngine {
  template <class Shape, class Sig>
  using Block = MultistageBlock<Shape, MmaProduct<Shape, GlobalA<Sig>, GlobalB<Sig>>>;
};

template <>
struct BlockEngine<Engine::wgmma> : WgmmaEngine {
  template <class Shape, class Sig>
  using Block = WgmmaBlock<Shape, typename Kernel<Shape, Sig, void>::Tile>;
};

// With its defaults filled in, and without the fields that concern a grid of blocks.
template <Policy P, class In>
struct BlockPolicy {
  static constexpr Policy value = [] {
    Policy policy{P.engine, P.math, P.block, P.threads, P.vector, P.stages};
    BlockEngine<P.engine>::template fill_defaults<In, P.math>(policy);
    fill_common_defaults(policy, bytes_of<In>);
    return policy;
  }();
};

template <bool Report, Policy P, class Sig>
constexpr bool check_block_policy() {
  using In = typename Sig::In;
  using Filled = BlockPolicy<P, In>;
  // clang-format off
  TILEGEMM_RULE(ElementTraits<In>::is_element, "BlockGemm multiplies float, double, __half or __nv_bfloat16")
  TILEGEMM_RULE(has_numbers_in_range(P), "every number in BlockGemm's policy must be in 0...4096")
  TILEGEMM_RULE(P.engine == Engine::simt || P.engine == Engine::mma || P.engine == Engine::wgmma,
                "BlockGemm runs on the simt, mma and wgmma engines")
  TILEGEMM_RULE(P.math == Math::native || (P.math == Math::tf32 && bytes_of<In> == 4 && P.engine == Engine::mma),
                "BlockGemm takes Math::native, or for floats on the mma engine Math::tf32")
  TILEGEMM_RULE(P.engine != Engine::wgmma || (bytes_of<In> == 2 && P.block.m % 64 == 0 && Filled::value.block.k == 64),
                "on wgmma BlockGemm takes 16-bit inputs, a block.m that is a multiple of 64, and a block.k of 64")
  return BlockEngine<P.engine>::template check<Report, Filled::value, Sig>();
  // clang-format on
}

}  // namespace tilegemm::detail
