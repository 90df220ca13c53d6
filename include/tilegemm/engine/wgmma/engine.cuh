// The wgmma engine: Hopper's tensor cores, fed by the TMA. A host compiler sees enough of it to plan.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/engine/params.hpp"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/engine/wgmma/layout.hpp"
#include "tilegemm/tile/tma_operand.hpp"

#ifdef __CUDACC__
#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/tile/wgmma_product.cuh"
#endif

namespace tilegemm::detail {

template <class Tile>
struct WgmmaProduct;

template <class BlockProduct, class Scheduler, class A, class B, class Sink>
struct WgmmaKernel;

class WgmmaEngine {
 public:
  template <class Tile, class Sig, class Scheduler>
  struct Kernel
      : WgmmaLayout<WgmmaTile<Tile, arch::WgmmaFor<typename Sig::In, Tile::math>, Sig::a_major, Sig::b_major>> {
    using BlockProduct =
        WgmmaProduct<WgmmaTile<Tile, arch::WgmmaFor<typename Sig::In, Tile::math>, Sig::a_major, Sig::b_major>>;
  };

  // A stage is one swizzle deep, and holds `planes` tiles of each input.
  template <class In, Math M>
  static constexpr void fill_defaults(Policy& p, int planes = 1) {
    fill(p.block, {128, p.block.m > 128 ? 128 : 256, swizzle_bytes / bytes_of<In>});
    fill(p.threads.m, warpgroup_lanes.m * (p.block.m % 128 == 0 ? 2 : 1));
    fill(p.threads.n, warpgroup_lanes.n);
    const int64_t staging = int64_t{p.threads.m} * p.threads.n / warp_size * staging_bytes_per_warp;
    const int stage = (p.block.m + p.block.n) * swizzle_bytes * planes;
    fill(p.stages, static_cast<int>(clamp<int64_t>((max_shared_bytes - 2048 - staging) / stage, 2, 8)));
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using In = typename Sig::In;
    // clang-format off
    TILEGEMM_RULE((!std::is_void_v<arch::WgmmaFor<In, P.math>>),
                  "wgmma takes 16-bit inputs, or float with a Math other than native")
    TILEGEMM_RULES(check_tile, P, In)
    TILEGEMM_RULES(check_vector, P, In)
    return true;
    // clang-format on
  }

  // For operands of type T in shared memory.
  template <bool Report, Policy P, class T>
  static constexpr bool check_tile() {
    // clang-format off
    TILEGEMM_RULE((P.threads.m == 32 || P.threads.m == 64) && P.threads.n == 4,
                  "on wgmma threads must be {32, 4} or {64, 4}: one or two warpgroups")
    TILEGEMM_RULE(P.block.m % (2 * P.threads.m) == 0 && P.block.m <= 256 && P.block.n % 64 == 0 && P.block.n <= 256,
                  "on wgmma block.m must be a multiple of 2 * threads.m and block.n of 64, both at most 256")
    TILEGEMM_RULE(P.block.k * bytes_of<T> == swizzle_bytes, "on wgmma block.k must be 64, or 32 with Math::tf32")
    TILEGEMM_RULE(P.block.m * P.block.n <= 128 * P.threads.m * P.threads.n,
                  "on wgmma a thread can hold at most 128 outputs")
    TILEGEMM_RULE(max_cluster_size % (P.cluster.m * P.cluster.n) == 0, "a cluster must have 1, 2 or 4 blocks")
    TILEGEMM_RULE(P.stages >= 2 && P.stages <= 12, "stages must be 2...12 on wgmma")
    return true;
    // clang-format on
  }

  template <class Kernel, class Scheduler, class Sink, class Device>
  static void launch(const Piece& piece, const Scheduler& scheduler, const Sink& sink, Device& device) {
    launch_product<typename Kernel::BlockProduct, Sink::masked>(piece, {}, scheduler, sink, device);
  }

  template <class BlockProduct, bool MasksInputs, class Scheduler, class Sink, class Device>
  static void launch_product(const Piece& piece, const typename BlockProduct::Params& product,
                             const Scheduler& scheduler, const Sink& sink, Device& device) {
    using Tile = typename BlockProduct::Tile;
    using Launched = WgmmaKernel<BlockProduct, Scheduler, TmaOperand<Tile::a_major, MasksInputs>,
                                 TmaOperand<Tile::b_major, MasksInputs>, Sink>;
    const Policy::Grid cluster = piece.candidate.policy.cluster;
    typename Launched::Params params{{}, {}, cluster, scheduler, product, {{}, MappedTiles::none, sink}};
    const Loading loading{Tile::planes, Tile::Wgmma::rounds_floats, BlockProduct::reads_all_sums};
    map_input(params.a, piece.a, Tile::rows, cluster.n, loading, device);
    map_input(params.b, piece.b, Tile::cols, cluster.m, loading, device);
    params.output.mapped = map_output(params.output.map, piece, Sink::finishes_anywhere, device);
    device.template launch<Launched>(piece.product_grid(), params);
  }

 private:
  static constexpr Policy::Grid warpgroup_lanes{32, 4};

  struct Loading {
    int planes;
    bool rounds_floats;
    bool whole_tiles;
  };

  template <class Device>
  static TILEGEMM_OUTLINE void map_input(TmaSource& source, const PieceInput& input, int tile_lines, int sharers,
                                         const Loading& loading, Device& device) {
    const ErasedView& view = input.readable();
    if (view.empty()) return;
    const int64_t lines = loading.whole_tiles ? INT64_MAX / 2 : view.geometry.rows;
    source.first_line = input.first_line;
    source.end_line = input.first_line + lines;
    source.box_rows = input_box_rows(view.major(), lines, tile_lines, sharers);
    source.planes_per_batch = view.is_shared() ? 0 : loading.planes;
    source.k = static_cast<int>(view.geometry.cols);
    source.mask = view.mask();
    device.encode(source.map, view, loading.planes, source.box_rows, loading.rounds_floats);
  }

  template <class Device>
  static TILEGEMM_OUTLINE MappedTiles map_output(arch::TensorMap& map, const Piece& piece, bool finishes_anywhere,
                                                 Device& device) {
    const Request& request = piece.decision.request;
    if (!request.c.mappable || request.reads_c) return MappedTiles::none;
    device.encode(map, piece.c, 1, output_box_rows, false);
    // The TMA clips at whole vectors, and coordinates must not wrap.
    const Shape& shape = request.shape;
    const bool clips = shape.n % (vector_bytes / request.c.element_bytes) == 0 && max(shape.m, shape.n) < 1 << 30;
    return finishes_anywhere && clips ? MappedTiles::all : MappedTiles::whole;
  }
};

}  // namespace tilegemm::detail
