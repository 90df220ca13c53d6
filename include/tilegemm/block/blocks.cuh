// The engines that BlockGemm offers, and what it asks of a policy.
#pragma once

#include "tilegemm/block/multistage_block.cuh"
#include "tilegemm/block/wgmma_block.cuh"
#include "tilegemm/engine/engines.hpp"

namespace tilegemm::detail {

template <Engine E, class Shape, Signature S>
struct BlockOf;

template <class Shape, Signature S>
struct BlockOf<Engine::simt, Shape, S>
    : std::type_identity<MultistageBlock<Shape, SimtProductOf<Shape, GlobalA<S>, GlobalB<S>, /*Transposes=*/false>>> {};

template <class Shape, Signature S>
struct BlockOf<Engine::mma, Shape, S>
    : std::type_identity<MultistageBlock<Shape, MmaProduct<Shape, GlobalA<S>, GlobalB<S>>>> {};

template <class Shape, Signature S>
struct BlockOf<Engine::wgmma, Shape, S>
    : std::type_identity<WgmmaBlock<Shape, WgmmaTile<arch::WgmmaFor<TypeOf<S.a.element>, Math::native>,
                                                     wgmma_tile_of(Shape::spec(), 2, S.a_major, S.b_major)>>> {};

constexpr Signature block_signature(ElementType in, Layout a, Layout b) {
  return {{in}, {in}, a == Layout::row_major ? Major::k : Major::mn, b == Layout::col_major ? Major::k : Major::mn, in};
}

// The policy with its defaults filled in, and without the fields that concern a grid of blocks.
constexpr Policy block_policy(const Policy& p, ElementType in) {
  Policy policy{p.engine, p.math, p.block, p.threads, p.vector, p.stages};
  with_engine(policy, [&](IsEngine auto engine) { engine.fill_defaults(policy, in); });
  fill_common_defaults(policy, element_bytes(in));
  return policy;
}

template <int Report>
constexpr Flaw check_block_policy(const Policy& p, const Signature& s) {
  const ElementType in = s.a.element;
  TILEGEMM_RULE(is_wide(in) && !is_complex(in), "BlockGemm multiplies float, double, __half or __nv_bfloat16");
  TILEGEMM_RULE(has_numbers_in_range(p), "every number in BlockGemm's policy must be in 0...4096");
  TILEGEMM_RULE(p.engine == Engine::simt || p.engine == Engine::mma || p.engine == Engine::wgmma,
                "BlockGemm runs on the simt, mma and wgmma engines");
  TILEGEMM_RULE(p.math == Math::native || (p.math == Math::tf32 && in == ElementType::f32 && p.engine == Engine::mma),
                "BlockGemm takes Math::native, or for floats on the mma engine Math::tf32");
  const Policy filled = block_policy(p, in);
  TILEGEMM_RULE(p.engine != Engine::wgmma || (is_16_bit(in) && p.block.m % 64 == 0 && filled.block.k == 64),
                "on wgmma BlockGemm takes 16-bit inputs, a block.m that is a multiple of 64, and a block.k of 64");
  return with_engine(filled, [&](IsEngine auto engine) { return engine.template check<Report>(filled, s); });
}

}  // namespace tilegemm::detail
