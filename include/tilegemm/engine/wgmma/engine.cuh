// The wgmma engine: Hopper's tensor cores, fed by the TMA. A host compiler sees enough of it to plan.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/engine/params.hpp"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/engine/wgmma/layout.hpp"
#include "tilegemm/engine/wgmma/mapper.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

#ifdef __CUDACC__
#include "tilegemm/engine/wgmma/kernel.cuh"
#endif

namespace tilegemm::detail {

template <class BlockProduct, class Scheduler, class A, class B, class Sink>
struct WgmmaKernel;

class WgmmaEngine {
 public:
  // Masks are applied to tiles of a known size.
  template <class Tile, class Sig>
  using TileFor = WgmmaTile<Tile, arch::WgmmaFor<typename Sig::In, Tile::math>, Sig::a_major, Sig::b_major,
                            Tile::narrows && !Sig::masked>;

  template <class Tile, class Sig, class Scheduler>
  using Kernel =
      std::conditional_t<Sig::masked, MaskedWgmmaProduct<TileFor<Tile, Sig>>, WgmmaProduct<TileFor<Tile, Sig>>>;

  template <class Kernel>
  static constexpr KernelTraits traits(const Policy& policy) {
    return WgmmaLayout<typename Kernel::Tile>::traits(policy);
  }

  // A stage holds `planes` tiles of each input.
  template <class In, Math M>
  static constexpr void fill_defaults(Policy& p, int planes = 1) {
    if (p.block.m % 64 != 0) fill(p.block.n, 128);
    if (is_swapped(p.block)) {
      p = transposed(p);
      fill_defaults<In, M>(p, planes);
      p = transposed(p);
      return;
    }
    if (p.ping_pong) {
      fill(p.block.n, p.block.m == 64 ? 256 : 128);
      fill(p.threads.m, warpgroup_lanes.m);
      fill(p.threads.n, warpgroup_lanes.n);
    }
    fill(p.block, {128, p.block.m > 128 ? 128 : 256, swizzle_bytes / bytes_of<In>});
    const int strips = p.block.m / 64;
    fill(p.threads.m, warpgroup_lanes.m * (strips % 2 == 0 ? 2 : strips == 3 && p.block.n <= 192 ? 3 : 1));
    fill(p.threads.n, warpgroup_lanes.n * (p.threads.m == warpgroup_lanes.m && p.block.m * p.block.n > 24576 ? 2 : 1));
    const int layers = ceil_div(p.block.k * bytes_of<In>, swizzle_bytes);
    const int warps = p.threads.m * p.threads.n / warp_size;
    const int64_t staging = int64_t{warps} * consumer_teams(p) * staging_boxes(warps / 4, layers) * output_box_bytes;
    const int stage = (p.block.m + round_up(p.block.n, box_side)) * swizzle_bytes * planes * layers;
    fill(p.stages, static_cast<int>(clamp<int64_t>((max_shared_bytes - 2048 - staging) / stage, 2, 8)));
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using In = typename Sig::In;
    // clang-format off
    TILEGEMM_RULE((!std::is_void_v<arch::WgmmaFor<In, P.math>>),
                  "wgmma takes 16-bit inputs, or float with a Math other than native")
    TILEGEMM_RULE(!Sig::masked || !is_swapped(P.block), "on wgmma block.m must be a multiple of 64 if a view is masked")
    TILEGEMM_RULE(!P.ping_pong || (!Sig::masked && P.threads.m * P.threads.n == arch::warpgroup_size),
                  "ping_pong takes dense views, and threads that are one warpgroup")
    TILEGEMM_RULES(check_tile, upright(P), In, (Sig::masked ? 1 : 2))
    TILEGEMM_RULES(check_vector, P, In)
    return true;
    // clang-format on
  }

  // For operands of type T in shared memory.
  template <bool Report, Policy P, class T, int MaxLayers>
  static constexpr bool check_tile() {
    constexpr Policy::Grid groups{P.threads.m / warpgroup_lanes.m, P.threads.n / warpgroup_lanes.n};
    constexpr int warpgroups = groups.m * groups.n;
    // clang-format off
    TILEGEMM_RULE(P.threads.m % warpgroup_lanes.m == 0 && P.threads.n % warpgroup_lanes.n == 0 && warpgroups <= 4,
                  "on wgmma a warpgroup is 32 x 4 threads, and a block has one to four warpgroups")
    TILEGEMM_RULE(P.block.m % (64 * groups.m) == 0 && P.block.n % (groups.n == 1 ? 8 : 64 * groups.n) == 0 &&
                      P.block.n <= 256 * groups.n,
                  "on wgmma block.m must be a multiple of 2 * threads.m, and each warpgroup across must get at most 256 "
                  "columns: a multiple of 8, or of 64 if there are several. Or else all this holds with m and n swapped")
    TILEGEMM_RULE(P.block.k * bytes_of<T> == swizzle_bytes || P.block.k * bytes_of<T> == MaxLayers * swizzle_bytes,
                  "on wgmma block.k must be 64, or 32 with Math::tf32; a plain product of dense views may double that")
    TILEGEMM_RULE(P.block.m * round_up(P.block.n, 64) / (P.threads.m * P.threads.n) <=
                      (warpgroups <= 2 ? 192 : warpgroups == 3 ? 96 : 64),
                  "on wgmma a thread can hold at most 192 outputs, 96 with three warpgroups and 64 with four, "
                  "counting block.n up to a multiple of 64")
    TILEGEMM_RULE(4 % (P.cluster.m * P.cluster.n) == 0, "cluster.m * cluster.n must be 1, 2 or 4")
    TILEGEMM_RULE(P.stages >= 2 && P.stages <= 12, "stages must be 2...12 on wgmma")
    return true;
    // clang-format on
  }

  template <class Kernel, class Sig, class Scheduler, class Sink, class Device>
  static void launch(const Piece& piece, const Scheduler& scheduler, const Sink& sink, Device& device) {
    using Tile = typename Kernel::Tile;
    typename Kernel::Params params = {};
    if constexpr (Sig::masked) {
      params = {entries_of<typename Tile::Element, Tile::a_major>(piece.a, false),
                entries_of<typename Tile::Element, Tile::b_major>(piece.b, Sig::interleaved)};
    }
    launch_product<Kernel, Sig::masked, Sig::interleaved>(piece, params, scheduler, sink, device);
  }

  template <class BlockProduct, bool MasksInputs, bool Interleaved = false, class Scheduler, class Sink, class Device>
  static void launch_product(const Piece& piece, const typename BlockProduct::Params& product,
                             const Scheduler& scheduler, const Sink& sink, Device& device) {
    using Tile = typename BlockProduct::Tile;
    constexpr bool ragged = cut_by<Scheduler> == Cut::k;
    using Launched = WgmmaKernel<BlockProduct, Scheduler,
                                 TmaOperand<Tile::a_major, MasksInputs, Interleaved && Tile::swapped, ragged>,
                                 TmaOperand<Tile::b_major, MasksInputs, Interleaved && !Tile::swapped, ragged>, Sink>;
    const Policy policy = Tile::swapped ? transposed(piece.candidate.policy) : piece.candidate.policy;
    typename Launched::Params params{{},
                                     {},
                                     policy.cluster,
                                     cluster_depth(policy),
                                     policy.block.n,
                                     policy.stages,
                                     Tile::plane_bytes(policy.block.n),
                                     false,
                                     scheduler,
                                     product,
                                     {{}, {}, {}, {}, MappedBoxes::none, false, sink}};
    TmaSource* addend = nullptr;
    if constexpr (Sink::Operands::has_addend) addend = &params.output.addend;
    Mapper<Device> mapper(piece, device);
    const Loading loading{max(piece.candidate.method->planes, 1), Tile::Wgmma::rounds_floats,
                          BlockProduct::reads_all_sums};
    mapper.map_input(params.a, Tile::swapped ? piece.b : piece.a, Tile::rows, policy.cluster.n,
                     {loading.planes, loading.rounds_floats, loading.whole_tiles, Tile::a_row_bytes});
    mapper.map_input(params.b, Tile::swapped ? piece.a : piece.b, policy.block.n, policy.cluster.m, loading);
    if constexpr (Sink::is_mapped)
      params.output.mapped = mapper.map_output(params.output.c, params.output.old, addend, Sink::Operands::is_pure);
    params.output.has_tail = params.output.mapped == MappedBoxes::all && mapper.map_tail(params.output.tail);
    params.has_map_arrays = mapper.enqueue_map_arrays();
    device.template launch<Launched>(piece.product_grid(), params);
  }

 private:
  static constexpr Policy::Grid warpgroup_lanes{32, 4};

  // As the instruction sees it.
  static constexpr Policy upright(const Policy& policy) {
    return is_swapped(policy.block) ? transposed(policy) : policy;
  }
};

}  // namespace tilegemm::detail
