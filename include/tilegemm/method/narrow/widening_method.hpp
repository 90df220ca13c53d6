// Four-bit weights, on either side, beside FP8 activations. Hopper widens the weights to FP8, and other GPUs decode
// both inputs to bfloat16.
#pragma once

#include "tilegemm/method/narrow/decoding_method.hpp"

namespace tilegemm::detail {

struct WideningWgmma {
  static constexpr void fill_defaults(Policy& policy, const Sides& sides) {
    Policy p = sides.turned(policy);
    fill(p.block, {128, 128, byte_step});
    fill(p.threads.m, p.block.m / 2);
    fill(p.threads.n, 4);
    const int warps = p.threads.m * p.threads.n / warp_size;
    const int staging = warps * staging_boxes(warps / 4, 1) * output_box_bytes;
    fill(p.stages, clamp((max_shared_bytes - 2048 - staging) / ((p.block.m + p.block.n) * swizzle_bytes), 2, 8));
    policy = sides.turned(p);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& policy, const Signature& s) {
    const Policy p = Sides(s).turned(policy);
    TILEGEMM_RULE(!s.masked && !p.ping_pong, "on wgmma FP8 x four bits takes dense views, and no ping_pong");
    TILEGEMM_RULE(p.block.n >= 16 && (64 % p.block.n == 0 || (p.block.m <= 128 && p.block.n % 64 == 0)) &&
                      p.block.k == byte_step && p.block.m == 2 * p.threads.m && p.threads.n == 4,
                  "on wgmma a block of FP8 x four bits has a warpgroup for each 64 lines of weights, block.k 128, and "
                  "16, 32 or 64 lines of activations, or with at most two warpgroups also 128, 192 or 256");
    return WgmmaEngine::check_tile<Report>(p, 1);
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s) {
    return weights_wgmma_kernel(Family::widening_wgmma, p, s);
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    KernelTraits traits = WgmmaEngine::traits_of(widening_tile(spec), p, spec.signature.gathers());
    if (p.lean) traits.shapes = lean_shapes<widening_tile>;
    traits.staggers = false;
    return traits;
  }

  static void launch(const Piece& piece, Device& device) {
    launch_weights_wgmma(piece, widening_tile(piece.candidate.spec), device);
  }
};

template <class Visit>
constexpr auto with_widener(Engine engine, const Visit& visit) {
  switch (engine) {
    case Engine::wgmma:
      return visit(WideningWgmma{});
    default:
      return visit(DecodingLoaders{});
  }
}

class WideningMethod {
  static constexpr KernelSpec packing = pack_kernel(1, true);

  static void enqueue(const Piece& piece, Device& device) {
    enqueue_packing(piece, packing, device);
    with_widener(piece.candidate.policy.engine, [&](auto widener) { widener.launch(piece, device); });
    enqueue_slice_sums(piece, device);
  }

 public:
  static constexpr MethodModel model{.copy_traffic = PlainMethod::copy_traffic, .enqueue = enqueue};

  static constexpr void add_entries(Table& table, const Signature& s, Math /*math*/) {
    const Sides sides(s);
    const auto hopper = [&](int lines, int tokens) {
      return sides.turned({.engine = Engine::wgmma, .block = {lines, tokens}});
    };
    const auto lean = [&](int lines, int tokens) { return sides.turned(lean_tile(lines, tokens)); };
    table.add_dense({hopper(256, 16), hopper(256, 32), hopper(128, 128), hopper(128, 192)});
    // The largest tiles have registers for only one scale in each step.
    const bool has_one_scale = !sides.weights.has_zeros && sides.weights.block_depth >= byte_step &&
                               !(s.a.varies_along_k() && s.b.varies_along_k());
    has_one_scale ? table.add_dense({hopper(256, 64), hopper(128, 256)}) : table.add_dense({hopper(192, 64)});
    table.add_lean({lean(128, 64), lean(64, 128)}, {lean(128, 32), lean(128, 16), lean(64, 64), lean(64, 32)});
    table.add({mma_tile({128, 128, 32}, 2, {16, 16})});
    // Turing has no tensor cores for bfloat16.
    table.add({simt_tile({64, 64, 16}, {}, 2)}, {.yields_to_hopper = true});
  }

  static constexpr Policy with_defaults(Policy policy, const Signature& s) {
    with_widener(policy.engine, [&](auto widener) { widener.fill_defaults(policy, Sides(s)); });
    fill_common_defaults(policy, 2);
    return policy;
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(p.engine == Engine::simt || p.engine == Engine::mma || p.engine == Engine::wgmma,
                  "FP8 x four bits runs on the simt, mma and wgmma engines");
    return with_widener(p.engine, [&](auto widener) { return widener.template check<Report>(p, s); });
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return with_widener(p.engine, [&](auto widener) { return widener.kernel(p, s); });
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    return with_widener(p.engine, [&](auto widener) { return widener.traits(spec, p); });
  }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    list_product(list, candidate, needs);
    if (needs.packing) list.add(packing);
  }
};

}  // namespace tilegemm::detail
