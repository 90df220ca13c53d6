// FP8 x FP8 and INT8 x INT8. The instructions take only k-major tiles, so other inputs are first transposed.
#pragma once

#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/operands.hpp"
#include "tilegemm/method/plain/method.hpp"

namespace tilegemm::detail {

class ByteMethod {
  static constexpr KernelSpec packing = pack_kernel(1, true);

  static void enqueue(const Piece& piece, Device& device) {
    const KernelSpec& spec = piece.candidate.spec;
    const auto add_middle = [&](Params& params) {
      add_scheduler(params, piece);
      detail::add_entries(params, piece, Operand::a);
      detail::add_entries(params, piece, Operand::b);
    };
    enqueue_packing(piece, packing, device);
    if (spec.family == Family::byte_wgmma) {
      launch_wgmma(piece, spec, bytes_tile(spec), add_middle, device);
    } else {
      launch_on_narrow_operands(piece, device);
    }
    enqueue_slice_sums(piece, device);
  }

  static constexpr Family family_of(const Policy& p) {
    return p.engine == Engine::wgmma ? Family::byte_wgmma : Family::byte_mma;
  }

 public:
  static constexpr MethodModel model{.copy_traffic = PlainMethod::copy_traffic, .enqueue = enqueue};

  static constexpr void add_entries(Table& table, const Signature& /*signature*/, Math math) {
    table.add({wgmma_tile(128, 256, math), wgmma_tile(128, 128, math), mma_tile({64, 64, byte_step}, 3, {}, math)});
    table.add_dense({mma_tile({128, 128, byte_step}, 2, {}, math)});
    table.add_lean({lean_tile(64, 64, 0, math), lean_tile(128, 128, 0, math)},
                   {lean_tile(64, 128, 0, math), lean_tile(128, 64, 0, math)});
    if (!table.relies_on_lean()) table.add_dense({wgmma_tile(64, 64, math, 5)});
  }

  // On mma its two sets of sums take the registers of double's, and a policy's vector counts pairs of bytes.
  static constexpr Policy with_defaults(Policy policy, const Signature& /*signature*/) {
    if (family_of(policy) == Family::byte_wgmma) {
      WgmmaEngine::fill_defaults(policy, ElementType::s8);
    } else {
      fill(policy.block, {64, 64, byte_step});
      MmaEngine::fill_defaults(policy, ElementType::f64);
    }
    fill_common_defaults(policy, 2);
    return policy;
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(p.engine == Engine::mma || p.engine == Engine::wgmma,
                  "FP8 x FP8 and INT8 x INT8 run on the mma and wgmma engines");
    TILEGEMM_RULE(p.block.k == byte_step && !p.ping_pong, "for 8-bit inputs block.k is 128, and there is no ping_pong");
    if (family_of(p) == Family::byte_mma) return MmaEngine::check<Report>(p, {{ElementType::f16}});
    TILEGEMM_RULE((p.block.m == 64 || p.block.m == 128) && p.block.n >= 64 && 256 % p.block.n == 0 &&
                      p.threads.m == p.block.m / 2 && p.threads.n == 4,
                  "on wgmma an 8-bit block is 64 or 128 by 64, 128 or 256, with a warpgroup for each 64 rows");
    TILEGEMM_RULE(!s.masked || min(p.block.m, p.block.n) >= byte_step,
                  "on wgmma a masked 8-bit block is at least 128 by 128");
    return WgmmaEngine::check_tile<Report>(p, 1);
  }

  static constexpr KernelSpec kernel(const Policy& p, Signature s, bool /*narrows*/) {
    const Policy::Inputs gathers = WgmmaEngine::gathered_inputs(p, s);
    s.a_major = s.b_major = Major::k;
    if (family_of(p) == Family::byte_wgmma) return product_kernel(Family::byte_wgmma, s, WgmmaEngine::tile(p), gathers);
    TileSpec tile = tile_of(p);
    if (tile.vector == 8) tile.vector = vector_bytes;
    return product_kernel(Family::byte_mma, s, tile);
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    const Signature& s = spec.signature;
    const bool is_exact = s.out == ElementType::u32;
    if (spec.family == Family::byte_mma) {
      KernelTraits traits = multistage_traits(spec, byte_mma_facts(spec.tile, is_exact, s.masked));
      traits.k_major_only = traits.loads_anywhere = true;
      traits.reads_interleaved = false;
      return traits;
    }
    KernelTraits traits = WgmmaEngine::traits_of(bytes_tile(spec), p, s.gathers());
    if (p.lean) traits.shapes = lean_shapes<bytes_tile>;
    traits.variant = promotes_sums(spec) ? 1 : 0;
    traits.sum_order += traits.variant;
    traits.sums_in_clusters &= !is_exact;
    traits.staggers &= !promotes_sums(spec);
    if (!is_exact && s.a.element == ElementType::s8 && !promotes_sums(spec)) traits.max_k = INT32_MAX / (128 * 128);
    return traits;
  }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    list_product(list, candidate, needs);
    if (needs.packing) list.add(packing);
  }
};

}  // namespace tilegemm::detail
