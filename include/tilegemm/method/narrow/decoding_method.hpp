// Narrow weights, on either side, beside 16-bit activations.
#pragma once

#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/operands.hpp"
#include "tilegemm/method/plain/method.hpp"

namespace tilegemm::detail {

// The simt and mma engines, whose loaders decode.
struct DecodingLoaders {
  static constexpr Signature as_activations(Signature s) {
    s.a = s.b = {Sides(s).activations};
    return s;
  }

  static constexpr void fill_defaults(Policy& p, const Sides& sides) {
    with_engine(p, [&](IsEngine auto engine) { engine.fill_defaults(p, sides.activations); });
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(p.engine == Engine::simt || p.engine == Engine::mma,
                  "narrow weights run on the simt, mma, wgmma and gemv engines");
    TILEGEMM_RULE(!p.lean, "for narrow weights only the wgmma engine is lean");
    TILEGEMM_RULE((p.block.m | p.block.n | p.block.k) % 8 == 0,
                  "for narrow weights block.m, block.n and block.k are multiples of 8");
    return PlainMethod::check<Report>(p, as_activations(s));
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s) {
    return product_kernel(p.engine == Engine::simt ? Family::decoding_simt : Family::decoding_mma, s, tile_of(p));
  }

  static constexpr KernelTraits traits(KernelSpec spec, const Policy& p) {
    spec.signature = as_activations(spec.signature);
    KernelTraits traits = PlainMethod::traits(spec, p);
    traits.moves_elements = true;
    traits.reads_interleaved = false;
    return traits;
  }

  static void launch(const Piece& piece, Device& device) { launch_on_narrow_operands(piece, device); }
};

// The spec of a kernel that takes both inputs k-major, with the weights first.
constexpr KernelSpec k_major_kernel(Family family, Signature s, const TileSpec& tile, Policy::Inputs gathers = {}) {
  s.a_major = s.b_major = Major::k;
  return product_kernel(family, s, tile, gathers);
}

// The same on wgmma, where it can gather the activations.
constexpr KernelSpec weights_wgmma_kernel(Family family, const Policy& p, const Signature& s) {
  Policy::Inputs gathers = WgmmaEngine::gathered_inputs(p, s);
  (Sides(s).weights_are_b ? gathers.b : gathers.a) = false;
  return k_major_kernel(family, s, WgmmaEngine::tile(p), gathers);
}

inline void add_scheduler_and_sides(Params& params, const Piece& piece) {
  const bool weights_are_b = Sides(piece.product.signature).weights_are_b;
  add_scheduler(params, piece);
  add_entries(params, piece, weights_are_b ? Operand::b : Operand::a);
  add_entries(params, piece, weights_are_b ? Operand::a : Operand::b);
}

inline void launch_weights_wgmma(const Piece& piece, const WgmmaTileSpec& tile, Device& device) {
  const auto add_middle = [&](Params& params) { add_scheduler_and_sides(params, piece); };
  launch_wgmma(piece, piece.candidate.spec, tile, add_middle, device);
}

struct DecodingWgmma {
  static constexpr void fill_defaults(Policy& policy, const Sides& sides) {
    Policy p = sides.turned(policy);
    fill(p.block, {128, 128, 128});
    fill(p.threads.m, min(p.block.m, 128) / 2);
    fill(p.threads.n, 4);
    const int staging = p.threads.m * p.threads.n / warp_size * output_box_bytes;
    const int stage = p.block.m * swizzle_bytes + p.block.n * p.block.k * 2;
    fill(p.stages, clamp((max_shared_bytes - 2048 - staging) / stage, 2, 8));
    policy = sides.turned(p);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& policy, const Signature& s) {
    const Sides sides(s);
    Policy p = sides.turned(policy);
    TILEGEMM_RULE(!s.masked && !p.ping_pong, "on wgmma narrow weights take dense views, and no ping_pong");
    TILEGEMM_RULE(p.block.n >= 8 && 128 % p.block.n == 0 && p.threads.n == 4 &&
                      (p.block.m == 2 * p.threads.m || p.block.m == 4 * p.threads.m),
                  "on wgmma a block has 8, 16, 32, 64 or 128 lines of activations, and 64 or 128 of weights for each "
                  "warpgroup; the warpgroups lie along the weights' lines, 32 threads each");
    TILEGEMM_RULE(p.block.k == 128 || p.block.k == 128 * sides.weights.packed(),
                  "on wgmma block.k is 128 for narrow weights, or 256 for four bits");
    p.block.k = 64;
    return WgmmaEngine::check_tile<Report>(p, 2);
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s) {
    return weights_wgmma_kernel(Family::decoding_wgmma, p, s);
  }

  // One instruction's worth of activations is the gemv kernels' job, if they may run.
  static int shapes(const Candidate& entry, const Request& request, int multiprocessors, Candidate* shapes) {
    if (!request.batch_invariant && (entry.kernel.swapped ? request.shape.m : request.shape.n) <= few_rows_tokens)
      return 0;
    return entry.policy.lean ? lean_shapes<decoding_tile>(entry, request, multiprocessors, shapes) : 1;
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    KernelTraits traits = WgmmaEngine::traits_of(decoding_tile(spec), p, spec.signature.gathers());
    traits.k_major_only = true;
    traits.shares_loads = false;
    traits.shapes = shapes;
    return traits;
  }

  static void launch(const Piece& piece, Device& device) {
    launch_weights_wgmma(piece, decoding_tile(piece.candidate.spec), device);
  }
};

struct FewRows {
  static constexpr void fill_defaults(Policy& policy, const Sides& sides) {
    Policy p = sides.turned(policy);
    fill(p.block, {32, few_rows_tokens, 64 * sides.weights.packed()});
    policy = sides.turned(p);
    fill(policy.threads.m, 1);
    fill(policy.threads.n, 256);
    fill(policy.stages, 1);
  }

  template <int Report>
  static constexpr Flaw check(Policy p, const Signature& s) {
    const Sides sides(s);
    const Policy::Block block = sides.turned(p).block;
    TILEGEMM_RULE(
        (block.m == 16 || block.m == 32) && block.n == few_rows_tokens && block.k == 64 * sides.weights.packed(),
        "on gemv a block has 16 or 32 lines of narrow weights, 8 of activations, and 64 bytes of k");
    TILEGEMM_RULE(p.threads.n == 64 || p.threads.n == 128 || p.threads.n == 256,
                  "on gemv narrow weights take 64, 128 or 256 threads");
    TILEGEMM_RULE(!p.lean, "for narrow weights only the wgmma engine is lean");
    p.threads.n = 256;
    return check_streaming<Report>(p, s, 1);
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s) {
    return k_major_kernel(Family::few_rows, s, {.block = p.block, .threads = p.threads});
  }

  // A block is slow to start, so all should run at once, with as many warps as then fit. The table has a kernel for
  // each doubling of the lines.
  static int shapes(const Candidate& entry, const Request& request, int multiprocessors, Candidate* /*shapes*/) {
    const int warps = entry.kernel.threads / warp_size;
    const int resident_warps = multiprocessors * entry.kernel.blocks_per_sm * warps;
    const double all_warps = tiles_covering(request.shape, entry.policy.block) * request.shape.batches * warps;
    return (all_warps <= resident_warps || warps == 2) && (2 * all_warps > resident_warps || warps == 8) ? 1 : 0;
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    const arch::MmaFacts mma = arch::mma_for(Sides(spec.signature).activations, Math::native);
    const int threads = spec.tile.thread_count();
    return {.needs = mma.needs,
            .throughput = mma.throughput,
            .threads = threads,
            .shared_bytes = threads / warp_size * p.block.m * p.block.n * bytes_of<float>,
            .blocks_per_sm = few_rows_resident_threads / threads,
            .sums_in_clusters = false,
            .k_major_only = true,
            .needs_l1 = true,
            .reads_interleaved = true,
            .strips = {gcd(p.block.m, chunk_rows), chunk_cols},
            .shapes = shapes};
  }

  static void launch(const Piece& piece, Device& device) {
    Params params;
    add_scheduler_and_sides(params, piece);
    params.add(piece.decision.request.shape.k);
    piece.add_sink(params, piece);
    device.launch(piece.candidate.spec, piece.product_grid(), params);
  }
};

template <class Visit>
constexpr auto with_decoder(Engine engine, const Visit& visit) {
  switch (engine) {
    case Engine::wgmma:
      return visit(DecodingWgmma{});
    case Engine::gemv:
      return visit(FewRows{});
    default:
      return visit(DecodingLoaders{});
  }
}

class DecodingMethod {
  // The two inputs have elements of different sizes.
  static void enqueue(const Piece& piece, Device& device) {
    const bool weights_are_b = Sides(piece.product.signature).weights_are_b;
    for (const int bytes : {1, 2}) {
      if (!piece.a.copied && !piece.b.copied) break;
      Piece one = piece;
      (weights_are_b == (bytes == 1) ? one.a : one.b).copied = false;
      enqueue_packing(one, pack_kernel(bytes, true), device);
    }
    with_decoder(piece.candidate.policy.engine, [&](auto decoder) { decoder.launch(piece, device); });
    enqueue_slice_sums(piece, device);
  }

 public:
  static constexpr MethodModel model{.copy_traffic = PlainMethod::copy_traffic, .enqueue = enqueue};

  static constexpr void add_entries(Table& table, const Signature& s, Math /*math*/) {
    const Sides sides(s);
    const auto hopper = [&](Policy::Block block, int warpgroups) {
      return sides.turned({.engine = Engine::wgmma, .block = block, .threads = {32 * warpgroups, 4}});
    };
    const auto few_rows = [&](int lines, int threads) {
      Policy policy = sides.turned({.engine = Engine::gemv, .block = {lines, few_rows_tokens}});
      policy.threads = {1, threads};
      return policy;
    };
    const int depth = 128 * sides.weights.packed();
    table.add_dense({few_rows(16, 256), few_rows(16, 128), few_rows(32, 128), few_rows(32, 64)});
    table.add_dense({hopper({256, 16, depth}, 4), hopper({256, 32, depth}, 4), hopper({256, 64, 128}, 4),
                     hopper({256, 128, 128}, 2)});
    const auto lean = [&](int lines, int tokens) { return sides.turned(lean_tile(lines, tokens, 128)); };
    table.add_lean({lean(128, 64), lean(64, 128)}, {lean(128, 128), lean(128, 32), lean(64, 64), lean(64, 32)});
    table.add({mma_tile({128, 128, 32}, 2)});
    // Turing has no tensor cores for bfloat16.
    if (sides.activations == ElementType::bf16) table.add({simt_tile({64, 64, 16}, {}, 2)});
  }

  static constexpr Policy with_defaults(Policy policy, const Signature& s) {
    with_decoder(policy.engine, [&](auto decoder) { decoder.fill_defaults(policy, Sides(s)); });
    fill_common_defaults(policy, 2);
    return policy;
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    return with_decoder(p.engine, [&](auto decoder) { return decoder.template check<Report>(p, s); });
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return with_decoder(p.engine, [&](auto decoder) { return decoder.kernel(p, s); });
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    KernelTraits traits = with_decoder(p.engine, [&](auto decoder) { return decoder.traits(spec, p); });
    traits.variant = Sides(spec.signature).weights.packed();
    return traits;
  }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    list_product(list, candidate, needs);
    for (int bytes = 1; needs.packing && bytes <= 2; ++bytes) list.add(pack_kernel(bytes, true));
  }
};

}  // namespace tilegemm::detail
