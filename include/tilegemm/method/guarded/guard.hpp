// The host side of what the emulating methods share.
#pragma once

#include "tilegemm/method/guarded/planes.hpp"
#include "tilegemm/method/guarded/recompute.cuh"
#include "tilegemm/method/plain/method.hpp"

namespace tilegemm::detail {

inline constexpr BufferName guard_verdicts;
inline constexpr BufferName guard_tally;

inline void add_guard_buffers(Buffers& buffers, const PieceSize& piece) {
  buffers.add(buffer_of(guard_verdicts, Verdicts::count(piece.rows, piece.cols), false));
  buffers.add(buffer_of(guard_tally, bytes_of<Tally>, true));
}

// What a guard leaves of a kernel's traits. The native kernel stores in strips of a single chunk.
constexpr KernelTraits guarded(KernelTraits traits, int products) {
  traits.throughput.turns *= products;
  traits.splits_k = traits.sums_in_clusters = traits.reads_interleaved = traits.takes_indexed = false;
  traits.strips = {chunk_rows, chunk_cols};
  return traits;
}

inline Verdicts verdicts_of(const Piece& piece) {
  return {reinterpret_cast<Tally*>(piece.at(guard_tally)), reinterpret_cast<bool*>(piece.at(guard_verdicts)),
          piece.product.fallback, piece.window};
}

template <class Scale>
LineScales<Scale> line_scales_of(const PieceInput& input) {
  const int64_t count = scales_for(input.source.geometry.rows);
  return {reinterpret_cast<Scale*>(input.side_data), count, input.copy.is_shared() ? 0 : count, input.first_line};
}

template <class Scale>
Guard<Scale> guard_of(const Piece& piece) {
  return {line_scales_of<const Scale>(piece.a), line_scales_of<const Scale>(piece.b), verdicts_of(piece),
          piece.decision.request.shape};
}

// Any tile may come to read prepared planes, so all of a masked half is written.
inline constexpr int any_reach = 1 << 30;

template <class In, class Narrow, class Scale>
PlanesJob<In, Narrow, Scale> planes_job(const PieceInput& input, int reach) {
  return {device_matrix<const In>(input.source),
          device_matrix<Narrow>(input.copy),
          input.copy.outer_size() * input.copy.geometry.ld,
          line_scales_of<Scale>(input),
          input.source.major(),
          input.batches_to_copy(),
          reach};
}

// The native kernel, whose tile divides the guard's.
constexpr Candidate recomputation_for(const Signature& signature) {
  const ElementType in = signature.a.element;
  Policy policy = mma_tile({64, 64, 128 / element_bytes(in)}, 3);
  MmaEngine::fill_defaults(policy, in);
  fill_common_defaults(policy, element_bytes(in));
  const KernelSpec spec = product_kernel(Family::recompute, signature, tile_of(policy));
  return {policy, MmaEngine::traits(spec, policy), nullptr, 0, spec};
}

TILEGEMM_OUTLINE inline void enqueue_recomputation(const Piece& piece, Device& device) {
  const Decision& decision = piece.decision;
  const Candidate native = recomputation_for(piece.candidate.spec.signature);
  Schedule schedule = arrange(native, piece.window, piece.batches.count, decision.request, decision.facts);
  schedule.deal_to(min(schedule.workers(), resident_workers(native, decision.request, decision.facts)));
  Params params(RejectedTileScheduler<false>{schedule, verdicts_of(piece)});
  add_global_operands(params, piece);
  device.launch(native.spec,
                piece.limit().grid_for(blocks_for(native, schedule), native.kernel.threads, native.kernel.shared_bytes),
                params);
}

}  // namespace tilegemm::detail
