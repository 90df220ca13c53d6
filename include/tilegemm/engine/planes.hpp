// The engines that multiply planes, as a method with planes sees them.
#pragma once

#include "tilegemm/engine/engines.hpp"
#include "tilegemm/plan/table.hpp"
#include "tilegemm/tile/plane_product.hpp"

namespace tilegemm::detail {

// `add_middle` adds the scheduler and the block product's own parameters.
using AddMiddle = FunctionRef<void(Params&)>;

struct WgmmaPlanes {
  static constexpr void fill_defaults(Policy& p, const PlaneProduct& product) {
    fill(p.block.n, 2 * product.sums);
    WgmmaEngine::fill_defaults(p, product.element, product.planes);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const PlaneProduct& product) {
    TILEGEMM_RULE(p.engine == Engine::wgmma, "this math needs the wgmma or the mma engine");
    TILEGEMM_RULE((p.block.m == product.sums || p.block.m == 128) && p.block.n == 2 * product.sums &&
                      p.block.m == 2 * p.threads.m && p.threads.n == 4,
                  "with this math a wgmma block is 64 or 128 by 128 for float, and otherwise 128 by 256, with a "
                  "warpgroup for each 64 rows");
    return WgmmaEngine::check_tile<Report>(p, element_bytes(product.element));
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, const PlaneProduct& product) {
    KernelSpec spec = product_kernel(product.on_wgmma, s, WgmmaEngine::tile(p));
    spec.variant = p.split_in_registers.a ? splits_a : p.split_in_registers.b ? splits_b : splits_neither;
    return spec;
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p, const PlaneProduct& product) {
    KernelTraits traits = WgmmaEngine::traits_of(wgmma_plane_tile(spec, product), p);
    traits.variant = spec.variant;
    return traits;
  }

  static void launch(const Piece& piece, const KernelSpec& spec, const PlaneProduct& product, AddMiddle add_middle,
                     Device& device) {
    const bool whole_tiles = product.planes > 1;
    launch_wgmma(piece, spec, wgmma_plane_tile(spec, product), add_middle, device, whole_tiles);
  }
};

struct MmaPlanes {
  static constexpr void fill_defaults(Policy& p, const PlaneProduct& product) {
    fill(p.block, {128, 128, 64 / element_bytes(product.element)});
    fill(p.threads.m, p.block.m / 8);
    fill(p.threads.n, 8 * p.block.n / product.sums);
    fill(p.stages, 3);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const PlaneProduct& product) {
    const int step_bytes = p.block.k * element_bytes(product.element);
    TILEGEMM_RULES(check_lone_block<Report>(p));
    TILEGEMM_RULE(
        (p.block.m == product.sums || p.block.m == 128) && p.block.n == 128 && (step_bytes == 64 || step_bytes == 128),
        "with this math an mma block is 64 or 128 by 128 by 32 or 64 for float, and otherwise 128 by 128 by "
        "64 or 128");
    TILEGEMM_RULE(p.threads.m == p.block.m / 8 && p.threads.n == 8 * p.block.n / product.sums,
                  "with this math threads.m on mma is block.m / 8, and threads.n 16 for float, and otherwise 8");
    TILEGEMM_RULE(p.stages >= 2 && p.stages <= 8, "with this math stages must be 2...8 on mma");
    return {};
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, const PlaneProduct& product) {
    TileSpec tile = tile_of(p);
    tile.block.k = p.block.k * element_bytes(product.element) / 2;
    tile.vector = vector_bytes / 2;
    return product_kernel(product.on_mma, s, tile);
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& /*policy*/, const PlaneProduct& product) {
    KernelTraits traits =
        multistage_traits({spec.family, {{ElementType::f32}}, spec.tile}, mma_plane_facts(spec.tile, product.planes));
    if (element_bytes(product.element) == 1) traits.throughput = {Unit::warp_byte_tensor};
    return traits;
  }

  static void launch(const Piece& piece, const KernelSpec& spec, const PlaneProduct& /*product*/, AddMiddle add_middle,
                     Device& device) {
    Params params;
    add_middle(params);
    for (const PieceInput* input : {&piece.a, &piece.b}) {
      // A row of bytes is padded with zeros to a whole pair.
      const int per_half = 2 / input->copy.element_bytes;
      DeviceMatrix<const char> first = operand_of(*input);
      first.ld /= per_half;
      first.stride /= per_half;
      first.cols = ceil_div(first.cols, per_half);
      params.add(first, input->copy.outer_size() * first.ld);
    }
    piece.add_sink(params, piece);
    device.launch(spec, piece.product_grid(), params);
  }
};

// Returns visit(an object with the members of WgmmaPlanes).
template <class Visit>
constexpr auto with_plane_engine(const Policy& policy, const Visit& visit) {
  return policy.engine == Engine::mma ? visit(MmaPlanes{}) : visit(WgmmaPlanes{});
}

// Each engine's own choice of tile.
constexpr void add_plane_entries(Table& table, Math math) {
  table.add({{.engine = Engine::wgmma, .math = math}});
  table.add({{.engine = Engine::mma, .math = math}}, {.yields_to_hopper = !table.is_complete});
}

}  // namespace tilegemm::detail
