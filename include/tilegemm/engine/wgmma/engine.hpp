// The wgmma engine: Hopper's tensor cores, fed by the TMA.
#pragma once

#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/engine/wgmma/launch.hpp"
#include "tilegemm/engine/wgmma/lean_traits.hpp"

namespace tilegemm::detail {

class WgmmaEngine {
 public:
  // A stage holds `planes` tiles of each input.
  static constexpr void fill_defaults(Policy& p, ElementType in, int planes = 1) {
    if (p.block.m % 64 != 0) fill(p.block.n, 128);
    if (is_swapped(p.block)) {
      p = transposed(p);
      fill_defaults(p, in, planes);
      p = transposed(p);
      return;
    }
    if (p.ping_pong) {
      fill(p.block.n, p.block.m == 64 ? 256 : 128);
      fill(p.threads.m, warpgroup_lanes.m);
      fill(p.threads.n, warpgroup_lanes.n);
    }
    fill(p.block, {128, p.block.m > 128 ? 128 : 256, swizzle_bytes / element_bytes(in)});
    const int strips = p.block.m / 64;
    fill(p.threads.m, warpgroup_lanes.m * (strips % 2 == 0 ? 2 : strips == 3 && p.block.n <= 192 ? 3 : 1));
    fill(p.threads.n, warpgroup_lanes.n * (p.threads.m == warpgroup_lanes.m && p.block.m * p.block.n > 24576 ? 2 : 1));
    const int layers = ceil_div(p.block.k * element_bytes(in), swizzle_bytes);
    const int warps = p.threads.m * p.threads.n / warp_size;
    const int64_t staging =
        p.lean ? 0 : int64_t{warps} * consumer_teams(p) * staging_boxes(warps / 4, layers) * output_box_bytes;
    const int stage = (p.block.m + round_up(p.block.n, box_side)) * swizzle_bytes * planes * layers;
    fill(p.stages, static_cast<int>(clamp<int64_t>((max_shared_bytes - 2048 - staging) / stage, 2, 8)));
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(is_16_bit(s.a.element) || p.math == Math::tf32,
                  "wgmma takes 16-bit inputs, or float with a Math other than native");
    TILEGEMM_RULE(!s.masked || !is_swapped(p.block), "on wgmma block.m must be a multiple of 64 if a view is masked");
    TILEGEMM_RULE(!p.ping_pong || (!s.masked && p.threads.m * p.threads.n == arch::warpgroup_size),
                  "ping_pong takes dense views, and threads that are one warpgroup");
    TILEGEMM_RULES(
        check_tile<Report>(is_swapped(p.block) ? transposed(p) : p, element_bytes(s.a.element), s.masked ? 1 : 2));
    return check_vector<Report>(p, s.a.element);
  }

  // The rules for a policy as the instruction sees it, and operands of so many bytes in shared memory.
  template <int Report>
  static constexpr Flaw check_tile(const Policy& p, int bytes, int max_layers = 1) {
    const Policy::Grid groups{p.threads.m / warpgroup_lanes.m, p.threads.n / warpgroup_lanes.n};
    const int warpgroups = groups.m * groups.n;
    TILEGEMM_RULE(p.threads.m % warpgroup_lanes.m == 0 && p.threads.n % warpgroup_lanes.n == 0 && warpgroups <= 4,
                  "on wgmma a warpgroup is 32 x 4 threads, and a block has one to four warpgroups");
    TILEGEMM_RULE(
        p.block.m % (64 * groups.m) == 0 && p.block.n % (groups.n == 1 ? 8 : 64 * groups.n) == 0 &&
            p.block.n <= 256 * groups.n,
        "on wgmma block.m must be a multiple of 2 * threads.m, and each warpgroup across must get at most 256 "
        "columns: a multiple of 8, or of 64 if there are several. Or else all this holds with m and n swapped");
    TILEGEMM_RULE(p.block.k * bytes == swizzle_bytes || p.block.k * bytes == max_layers * swizzle_bytes,
                  "on wgmma block.k must be 64, or 32 with Math::tf32; a plain product of dense views may double that");
    TILEGEMM_RULE(p.block.m * round_up(p.block.n, 64) / (p.threads.m * p.threads.n) <= (warpgroups <= 2   ? 192
                                                                                        : warpgroups == 3 ? 96
                                                                                                          : 64),
                  "on wgmma a thread can hold at most 192 outputs, 96 with three warpgroups and 64 with four, "
                  "counting block.n up to a multiple of 64");
    TILEGEMM_RULE(
        !p.lean || (p.block.m == 64 * warpgroups && groups.n == 1 && warpgroups <= 3 && p.block.n % width_step == 0),
        "a lean block has a warpgroup for each 64 rows, at most three, and a multiple of 16 columns; or the same with "
        "m and n swapped");
    TILEGEMM_RULE(4 % (p.cluster.m * p.cluster.n) == 0, "cluster.m * cluster.n must be 1, 2 or 4");
    TILEGEMM_RULE(has_room_to_share(p), "four lean blocks can share only a side of at least 32");
    TILEGEMM_RULE(p.stages >= 2 && p.stages <= 12, "stages must be 2...12 on wgmma");
    return {};
  }

  // The count of stages is a run-time value.
  static constexpr TileSpec tile(const Policy& p, bool narrows = false) {
    return {p.math, p.block, p.threads, 0, 0, consumer_teams(p), narrows, p.lean};
  }

  // Masks are applied to tiles of a known size.
  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool narrows) {
    // The TMA rounds floats to TF32 as it loads them.
    return product_kernel(Family::wgmma, s, tile(p, narrows && !s.masked),
                          is_16_bit(s.a.element) ? gathered_inputs(p, s) : Policy::Inputs{});
  }

  // Which inputs the kernel could gather itself. The instruction must take them as they lie.
  static constexpr Policy::Inputs gathered_inputs(const Policy& p, const Signature& s) {
    const auto takes = [&](Major major, int lines) {
      return !p.lean && can_gather(major, lines) &&
             (major == Major::k || (is_16_bit(s.a.element) && is_16_bit(s.b.element)));
    };
    return {takes(s.a_major, p.block.m), takes(s.b_major, p.block.n)};
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& policy) {
    KernelTraits traits = traits_of(plain_wgmma_tile(spec), policy, spec.signature.gathers());
    if (spec.tile.narrows) traits.shapes = policy.lean ? lean_shapes<plain_wgmma_tile> : shapes;
    return traits;
  }

  static constexpr KernelTraits traits_of(const WgmmaTileSpec& tile, const Policy& policy, bool gathers = false) {
    if (policy.lean) return lean_traits(tile, policy);
    const WgmmaLayout layout(tile, gathers);
    const int width = tile.swapped ? policy.block.m : policy.block.n;
    const int bytes = max(policy.stages * tile.stage_bytes(width), inbox_bytes(tile, width, cluster_depth(policy)));
    bool fits_any_inbox = true;
    for (int parts = 2; parts <= max_cluster_size; ++parts) fits_any_inbox &= inbox_bytes(tile, width, parts) <= bytes;
    return {.needs = arch::hopper,
            .throughput = arch::wgmma_throughput(tile.element_bytes),
            .threads = layout.threads,
            .shared_bytes = layout.stages_at + bytes,
            .blocks_per_sm = layout.blocks_per_sm,
            .sum_order = 1,
            .sums_in_clusters = tile.teams == 1 && (policy.cluster_k > 1 || fits_any_inbox),
            .persistent = true,
            .staggers = tile.warpgroups() == 2 && tile.planes == 1,
            .uses_tma = true,
            .shares_loads = true,
            .k_major_only = tile.element_bytes != 2,
            .swapped = tile.swapped,
            .reads_interleaved = true,
            .strips = {chunk_rows, tile.swapped             ? 16
                                   : tile.groups_across > 1 ? tile.cols_per_warpgroup()
                                                            : 0},
            .add_buffers = add_map_arrays};
  }

  static void launch(const Piece& piece, Device& device) {
    const KernelSpec& spec = piece.candidate.spec;
    const auto add_middle = [&](Params& params) {
      add_scheduler(params, piece);
      if (!spec.signature.masked) return params.add_bytes({});
      params.add(entries_of(piece.a, false), entries_of(piece.b, spec.signature.interleaved));
    };
    launch_wgmma(piece, spec, plain_wgmma_tile(spec), add_middle, device);
  }

 private:
  static constexpr Policy::Grid warpgroup_lanes{32, 4};

  // What the other blocks of a cluster that shares k send to one block's stages.
  static constexpr int inbox_bytes(const WgmmaTileSpec& tile, int width, int parts) {
    const int cols = tile.has_one_strip_a_row() ? width : tile.strips() * tile.strip_cols();
    return ceil_div(tile.consumer_warps(), parts) * (parts - 1) * 16 * cols * bytes_of<float>;
  }

  // The narrowest tile for each count of tiles across C, with all the stages that fit the widest one's memory.
  static int shapes(const Candidate& widest, const Request& request, int /*multiprocessors*/, Candidate* shapes) {
    const WgmmaTileSpec tile = plain_wgmma_tile(widest.spec);
    const int n = tile.swapped ? request.shape.m : request.shape.n;
    // Swapping saves less than one strip of rows.
    if (tile.swapped && n > 8 * tile.cols) return 0;
    // The most that leaves room for a second block, if the widest does.
    constexpr int half = 113 * 1024;
    const int room = (widest.kernel.shared_bytes > half ? max_shared_bytes : half) - WgmmaLayout(tile).stages_at;
    int count = 0;
    for (int width = tile.cols; width > 0; width -= width_step) {
      // A narrowed tile takes a fused epilogue a chunk at a time, which matters most if it has few steps.
      if (width < tile.cols && request.fusion.exists && request.shape.k <= 4 * tile.depth && n > 4 * tile.cols) break;
      if (!is_worth_trying(width, n, tile.swapped)) continue;
      Candidate& shape = shapes[count++] = widest;
      (tile.swapped ? shape.policy.block.m : shape.policy.block.n) = width;
      shape.policy.stages = min(room / tile.stage_bytes(width), max_wgmma_stages);
      // The method may have changed the other traits.
      const KernelTraits narrowed = traits_of(tile, shape.policy);
      shape.kernel.shared_bytes = narrowed.shared_bytes;
      shape.kernel.sums_in_clusters = narrowed.sums_in_clusters;
    }
    return count;
  }
};

}  // namespace tilegemm::detail
