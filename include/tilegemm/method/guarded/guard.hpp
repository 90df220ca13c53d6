// The host side of what the emulating methods share.
#pragma once

#include "tilegemm/engine/planes.hpp"
#include "tilegemm/method/guarded/planes.hpp"
#include "tilegemm/method/guarded/recompute.cuh"
#include "tilegemm/method/plain/method.hpp"

namespace tilegemm::detail {

inline constexpr BufferName guard_verdicts;
inline constexpr BufferName guard_tally;

inline void add_guard_buffers(Buffers& buffers, const PieceSize& piece) {
  const bool swapped = piece.candidate.kernel.swapped;
  const int64_t tiles = Verdicts::count(swapped ? piece.cols : piece.rows, swapped ? piece.rows : piece.cols);
  buffers.add(buffer_of(guard_verdicts, tiles, false));
  buffers.add(buffer_of(guard_tally, bytes_of<Tally>, true));
}

constexpr Policy with_plane_defaults(Policy policy, const PlaneProduct& product, ElementType in) {
  with_plane_engine(policy, [&](auto engine) { engine.fill_defaults(policy, product); });
  fill_common_defaults(policy, element_bytes(in));
  return policy;
}

template <int Report>
constexpr Flaw check_plane_policy(const Policy& p, const PlaneProduct& product, ElementType in) {
  TILEGEMM_RULE(p.split_k <= 1, "with Math::emulated split_k must be 1");
  TILEGEMM_RULES(with_plane_engine(p, [&](auto engine) { return engine.template check<Report>(p, product); }));
  return check_vector<Report>(p, in);
}

// What a guard leaves of a kernel's traits. The native kernel stores in strips of a single chunk.
constexpr KernelTraits guarded_traits(const KernelSpec& spec, const Policy& p, const PlaneProduct& product,
                                      int products) {
  KernelTraits traits = with_plane_engine(p, [&](auto engine) { return engine.traits(spec, p, product); });
  traits.throughput.turns *= products;
  traits.splits_k = traits.sums_in_clusters = traits.reads_interleaved = traits.takes_indexed = false;
  traits.strips = {chunk_rows, chunk_cols};
  return traits;
}

// A swapped tile judges the transposed product.
inline Verdicts verdicts_of(const Piece& piece) {
  const bool swapped = piece.candidate.kernel.swapped;
  return {reinterpret_cast<Tally*>(piece.at(guard_tally)), reinterpret_cast<bool*>(piece.at(guard_verdicts)),
          piece.product.fallback, swapped ? Window{piece.window.cols, piece.window.rows} : piece.window};
}

template <class Scale>
LineScales<Scale> line_scales_of(const PieceInput& input) {
  return {reinterpret_cast<Scale*>(input.side_data), scales_for(input.source.geometry.rows),
          input.copy.is_shared() ? 0 : input.side_bytes / bytes_of<Scale>, input.first_line};
}

template <class Scale>
Guard<Scale> guard_of(const Piece& piece) {
  Guard<Scale> guard{line_scales_of<const Scale>(piece.a), line_scales_of<const Scale>(piece.b), verdicts_of(piece),
                     piece.decision.request.shape};
  if (piece.candidate.kernel.swapped) {
    swap_values(guard.a, guard.b);
    swap_values(guard.shape.m, guard.shape.n);
  }
  return guard;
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
template <IsEngine Native>
constexpr Candidate recomputation_on(const Signature& signature, Policy policy, Family family) {
  const ElementType in = signature.a.element;
  Native::fill_defaults(policy, in);
  fill_common_defaults(policy, element_bytes(in));
  const KernelSpec spec = product_kernel(family, signature, tile_of(policy));
  return {policy, Native::traits(spec, policy), nullptr, 0, spec};
}

// On most GPUs float's FMAs are far faster than the FP64 tensor cores.
constexpr Candidate recomputation_for(const Signature& signature, bool has_fast_fp64_tensor) {
  const ElementType in = signature.a.element;
  if (has_fast_fp64_tensor || in == ElementType::f64 || in == ElementType::c64)
    return recomputation_on<MmaEngine>(signature, mma_tile({64, 64, 128 / element_bytes(in)}, 3),
                                       Family::recompute_mma);
  return recomputation_on<SimtEngine>(signature, simt_tile({64, 64, 16}, {}, 3), Family::recompute_simt);
}

inline Candidate recomputation_for(const Signature& signature, const DeviceFacts& facts) {
  return recomputation_for(signature, facts.peak_rate({Unit::fp64_tensor}) >= facts.peak_rate({Unit::fp32}));
}

constexpr void list_recomputation(KernelList& list, const Signature& signature) {
  for (const bool has_fast_fp64_tensor : {true, false})
    list.add(recomputation_for(signature, has_fast_fp64_tensor).spec);
}

TILEGEMM_OUTLINE inline void enqueue_recomputation(const Piece& piece, Device& device) {
  const Decision& decision = piece.decision;
  const Candidate native = recomputation_for(piece.candidate.spec.signature, decision.facts);
  Schedule schedule = arrange(native, piece.window, piece.batches.count, decision.request, decision.facts);
  schedule.deal_to(min(schedule.workers(), resident_workers(native, decision.request, decision.facts)));
  Params params(RejectedTileScheduler<false>{schedule, verdicts_of(piece), piece.candidate.kernel.swapped});
  add_global_operands(params, piece);
  device.launch(native.spec,
                piece.limit().grid_for(blocks_for(native, schedule), native.kernel.threads, native.kernel.shared_bytes),
                params);
}

}  // namespace tilegemm::detail
