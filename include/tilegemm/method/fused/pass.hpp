// What runs before and after any method in a fused call.
#pragma once

#include "tilegemm/method/fused/finish.cuh"
#include "tilegemm/method/fused/merge.cuh"
#include "tilegemm/method/fused/sink_params.hpp"
#include "tilegemm/method/grouped/gather.hpp"
#include "tilegemm/method/narrow/quantize.hpp"

namespace tilegemm::detail {

class FusedPass {
  static void before(Piece& piece, Device& device) {
    if (piece.product.signature.interleaved) find_b(piece, device);
    for_each_reduction(Binder(piece), piece.product, Family::clear, piece.limit(), device);
    if (piece.candidate.kernel.makes_strips()) {
      piece.add_sink = add_fused_sink;
    } else {
      piece.alpha = 1;
      piece.beta = 0;
      piece.links = {};
      piece.c = window_in_scratch(piece, raw_sums, piece.window);
    }
  }

  static void after(const Piece& piece, Device& device) {
    const Product& product = piece.product;
    if (!piece.candidate.kernel.makes_strips()) {
      Params params(device_matrix<const char>(in_all_batches(piece.c, piece)), piece.window, piece.batches.count,
                    piece.groups);
      add_fused_sink(params, piece);
      const int64_t chunks = ChunkGrid(piece.window, piece.batches.count, product.cut).count;
      device.launch(finish_kernel(product.signature),
                    piece.limit().grid_for(ceil_div<int64_t>(chunks, finish_threads / warp_size), finish_threads),
                    params);
    }
    for_each_reduction(Binder(piece), product, Family::merge, piece.limit(), device);
    if (quantizes_later(piece.candidate, piece.decision.request)) {
      const Link& link = *product.links.last;
      const Window window = window_of_c(piece);
      enqueue_quantizing({window_in_scratch(piece, unquantized, window), link.view, *link.scales, window,
                          cuts_c(product.cut) ? Range{0, 1} : piece.batches, product.cut, piece.groups},
                         ElementType::f32, product.signature.c, piece.limit(), device);
    }
  }

 public:
  static constexpr Pass pass{add_fused_buffers, before, after};

  // The product's columns that share a computed scale, if a warp could find it in a strip. Otherwise 0.
  static constexpr int scaled_columns(const Signature& s) {
    const Format& format = s.c.format;
    const int columns = s.c.computes_scales ? format.block_depth * (s.epilogue.combines ? 2 : 1) : 0;
    return format.block_lines == 1 && format.packed() == 1 && columns >= chunk_cols ? columns : 0;
  }

  // The signature that a bare product's candidate gets. One that makes no strips leaves its sums in scratch memory.
  static constexpr Signature for_kernel(Signature signature, const Candidate& bare) {
    const KernelTraits& kernel = bare.kernel;
    const int block = scaled_columns(signature);
    const Policy::Grid cell = strip_cell(bare.policy, kernel);
    signature.c.scales_in_sink = block > 0 && kernel.makes_strips() && cell.n % block == 0;
    signature.interleaved &= signature.b_major == Major::k && kernel.reads_interleaved;
    return kernel.makes_strips() ? signature : signature.bare();
  }

  static constexpr void list_kernels(KernelList& list, const Signature& signature, const Candidate& candidate) {
    if (signature.interleaved) list.add({Family::gather});
    if (!candidate.kernel.makes_strips()) list.add(finish_kernel(signature));
    for (int i = 0; i < signature.epilogue.reductions; ++i) {
      list.add(reduction_kernel(Family::clear, signature, i));
      list.add(reduction_kernel(Family::merge, signature, i));
    }
    if (signature.c.is_quantized_later() && !candidate.spec.signature.c.scales_in_sink)
      list_quantizing(list, ElementType::f32, signature.c);
  }

  // All that an empty product does: its reductions' results are the finished identity.
  static void enqueue_empty_reductions(const Product& product, SmLimit limit, Device& device) {
    for_each_reduction(Binder(product), product, Family::merge, limit, device);
  }

 private:
  static constexpr KernelSpec finish_kernel(Signature s) {
    s.interleaved = false;
    return sink_kernel(Family::finish, s);
  }

  static constexpr KernelSpec reduction_kernel(Family family, const Signature& s, int index) {
    return {family, {.out = s.out, .epilogue = s.epilogue}, {}, 0, index};
  }

  // Where results are few, several groups of so many threads share their slots.
  static int merging_lanes(const Slots& slots, int64_t results) {
    constexpr int enough_threads = 1 << 16;
    const int64_t each = slots.grid.slots / (cuts_c(slots.grid.cut) ? max(slots.batches, 1) : 1);
    int groups = 1;
    while (groups < reduction_threads && 4 * groups < each && results * groups < enough_threads) groups *= 2;
    return reduction_threads / groups;
  }

  // Launches the kernel that clears each reduction's slots, or the one that merges them.
  TILEGEMM_OUTLINE static void for_each_reduction(Binder binder, const Product& product, Family family, SmLimit limit,
                                                  Device& device) {
    constexpr int cleared_per_thread = 8;
    for (int i = 0, index = 0; i < product.links.size(); ++i) {
      const Link& link = product.links[i];
      binder.move_to(link);
      if (!link.spec.reduces()) continue;
      const Slots& slots = binder.slots();
      const bool merges = family == Family::merge;
      const int64_t count = merges ? int64_t{slots.grid.lines} * slots.batches : slots.grid.states(slots.batches);
      const int per_block = merges ? merging_lanes(slots, count) : reduction_threads * cleared_per_thread;
      Params params;
      if (merges) params.add(per_block);
      binder.add_bound(params, link);
      const Grid grid = limit.grid_for(ceil_div<int64_t>(count, per_block), reduction_threads,
                                       merges ? reduction_threads * link.state_bytes : 0);
      if (count > 0) device.launch(reduction_kernel(family, product.signature, index), grid, params);
      ++index;
    }
  }

  // Points the piece at an interleaved B's lines, joining them first if need be.
  TILEGEMM_OUTLINE static void find_b(Piece& piece, Device& device) {
    const Request& request = piece.decision.request;
    if (request.shape.k == 0) return;
    const Fusion& fusion = *piece.product.fusion;
    const bool as_halves = piece.candidate.spec.signature.interleaved;
    const int bytes = request.b.element_bytes;
    ErasedView halves[2] = {fusion.halves[0], fusion.halves[1]};
    for (ErasedView& half : halves) {
      half.keep_batches(piece.batches);
      half.keep_rows({piece.window.cols.first / 2, piece.window.cols.count / 2});
    }
    PieceInput& b = piece.b;
    if (as_halves) b.first_line /= 2;
    if (!joins_b(piece.candidate, request)) {
      b.is_reversed = fusion.is_reversed();
      b.source = halves[b.is_reversed ? 1 : 0];
      b.gap = fusion.gap_bytes() / bytes;
      return;
    }
    b.source = copy_at(piece.at(joined_b), joined_copy(request, piece.window.cols.count), b.source, {});
    if (b.first_use) enqueue_gathering(halves[0], b.source.unpacked(), piece.limit(), device, &halves[1]);
    if (!as_halves) return;
    Geometry& even = b.source.geometry;
    b.gap = even.ld;
    even.ld *= 2;
    even.rows /= 2;
  }
};

}  // namespace tilegemm::detail
