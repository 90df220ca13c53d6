// What runs before any method if a view is grouped or gathered.
#pragma once

#include "tilegemm/method/grouped/gather.hpp"
#include "tilegemm/method/grouped/table.cuh"
#include "tilegemm/plan/kernel_list.hpp"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

class GroupedPass {
  static constexpr BufferName table{};
  static constexpr BufferName queue{};
  static constexpr BufferName gathered_scales[2] = {};

  // Groups along k are dealt out evenly enough, and a cluster's blocks keep together only by sharing the loads of
  // steps.
  static bool queues_tiles(const Candidate& candidate, const Shape& shape) {
    return cuts_c(shape.cut) && candidate.kernel.persistent && candidate.policy.cluster_k <= 1 && shape.k > 0;
  }

  static void add_buffers(Buffers& buffers, const PieceSize& piece) {
    const Request& request = piece.request;
    if (request.shape.cut != Cut::none) buffers.add({&table, GroupTable::bytes_per_group, GroupTable::bytes_per_group});
    if (queues_tiles(piece.candidate, request.shape)) buffers.add(buffer_of(queue, bytes_of<TileQueue>, true));
    buffers.add(buffer_of(gathered_scales[0], request.a.gathered_scale_bytes, true));
    buffers.add(buffer_of(gathered_scales[1], request.b.gathered_scale_bytes, true));
  }

  static void before(Piece& piece, Device& device) {
    const Request& request = piece.decision.request;
    if (request.shape.cut != Cut::none) enqueue_table(piece, device);
    piece.a.gathered_scales = piece.at(gathered_scales[0]);
    piece.b.gathered_scales = piece.at(gathered_scales[1]);
    if (request.shape.k == 0) return;
    enqueue_rearranging(piece.a, request.a, piece.product.a.scales, piece.limit(), device);
    enqueue_rearranging(piece.b, request.b, piece.product.b.scales, piece.limit(), device);
  }

 public:
  static constexpr Pass pass{add_buffers, before};

  static constexpr void list_kernels(KernelList& list, const Signature& signature) {
    if (signature.cut != Cut::none) list.add({Family::group_table});
    list.add({Family::gather});
  }

 private:
  TILEGEMM_OUTLINE static void enqueue_table(Piece& piece, Device& device) {
    using Kernel = GroupTableKernel<>;
    const Shape& shape = piece.decision.request.shape;
    const Schedule& schedule = piece.schedule;
    piece.groups = GroupTable::at(piece.at(table), piece.batches.count);
    if (queues_tiles(piece.candidate, shape) && schedule.workers() <= TileQueue::max_workers &&
        schedule.size() < INT32_MAX)
      piece.queue = reinterpret_cast<TileQueue*>(piece.at(queue));
    const bool cuts_rows = shape.cut == Cut::m;
    Range within{0, shape.k};
    if (cuts_c(shape.cut)) within = cuts_rows ? piece.window.rows : piece.window.cols;
    const int tile_side = !cuts_c(shape.cut) ? 0 : cuts_rows ? schedule.tile().m : schedule.tile().n;
    const int clusters = piece.queue != nullptr && cluster_size(piece.candidate.policy) > 1 ? schedule.workers() : 0;
    const Params params(piece.product.groups.ends, piece.batches.first, within, tile_side, piece.groups,
                        group_slices(piece.candidate.policy), piece.queue, clusters);
    const int threads = round_up(min(piece.batches.count, Kernel::threads), warp_size);
    device.launch({Family::group_table}, piece.limit().grid_for(1, threads, Kernel::shared_bytes), params);
  }

  // Afterwards the piece has the copy for its input, unless the kernel gathers it. Packing transposes four-bit
  // elements, which are never gathered.
  TILEGEMM_OUTLINE static void enqueue_rearranging(PieceInput& input, const MatrixFacts& facts,
                                                   const ErasedScales* scales, SmLimit limit, Device& device) {
    if (facts.rearranged && input.copied && facts.packed == 1) {
      if (input.first_use) enqueue_gathering(input.source, input.copy, limit, device);
      input.source = input.copy;
      input.copied = false;
    }
    if (facts.gathered_scale_bytes == 0) return;
    const ErasedScales copies = scales->gathered_to(input.gathered_scales);
    if (scales->scales[0].is_gathered())
      enqueue_gathering(scales->scales[0].other_side(), copies.scales[0], limit, device);
    if (scales->zeros[0].is_gathered())
      enqueue_gathering(scales->zeros[0].other_side(), copies.zeros[0], limit, device);
  }
};

}  // namespace tilegemm::detail
