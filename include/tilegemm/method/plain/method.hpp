// The plain method: an engine multiplies the inputs as they are. Packing may come before it, and adding up the slices
// of k after it.
#pragma once

#include "tilegemm/engine/engines.hpp"
#include "tilegemm/method/plain/pack.hpp"
#include "tilegemm/method/plain/reduce.cuh"
#include "tilegemm/method/plain/tables.hpp"
#include "tilegemm/plan/kernel_list.hpp"

namespace tilegemm::detail {

TILEGEMM_OUTLINE inline void enqueue_slice_sums(const Piece& piece, Device& device) {
  const int slices = piece.candidate.policy.split_k;
  if (slices < 2) return;
  const Request& request = piece.decision.request;
  const Policy::Block& tile = piece.schedule.tile();
  const SummedParts parts(tile, slices, request.shape.m, request.shape.n, request.scalar_bytes);
  // Only the device knows how many groups are cut, so their parts take turns on a few waves of blocks.
  const int64_t blocks = request.shape.cut == Cut::k ? min<int64_t>(piece.schedule.tiles() * parts.per_tile,
                                                                    8 * int64_t{piece.decision.facts.multiprocessors})
                                                     : piece.schedule.split_tiles() * parts.per_tile;
  Params params;
  add_scheduler(params, piece);
  piece.add_sink(params, piece);
  device.launch(sink_kernel(Family::reduce, piece.candidate.spec.signature),
                piece.limit().grid_for(blocks, reduce_threads, max_summed_rows * chunk_cols * request.scalar_bytes),
                params);
}

// The product's own kernel, and those that any method may need beside it.
constexpr void list_product(KernelList& list, const Candidate& candidate, Needs needs) {
  list.add(candidate.spec);
  if (needs.map_arrays && candidate.kernel.uses_tma) list.add({Family::map_arrays});
  if (needs.split_k && candidate.kernel.splits_k) list.add(sink_kernel(Family::reduce, candidate.spec.signature));
}

struct PlainMethod {
  static double copy_traffic(const MatrixFacts& /*input*/, const Mask& /*mask*/, int /*k*/) { return 1.9; }

  static constexpr KernelSpec packing(const Signature& s) {
    return pack_kernel(element_bytes(s.a.element), s.a.element == ElementType::f32);
  }

  static void enqueue(const Piece& piece, Device& device) {
    const Candidate& candidate = piece.candidate;
    enqueue_packing(piece, packing(candidate.spec.signature), device);
    with_engine(candidate.policy, [&](IsEngine auto engine) { engine.launch(piece, device); });
    enqueue_slice_sums(piece, device);
  }

  static constexpr MethodModel model{.copy_traffic = copy_traffic, .enqueue = enqueue};

  static constexpr void add_entries(Table& table, const Signature& s, Math math) {
    add_plain_entries(table, s.a.element, math);
  }

  static constexpr Policy with_defaults(Policy policy, const Signature& s) {
    with_engine(policy, [&](IsEngine auto engine) { engine.fill_defaults(policy, s.a.element); });
    fill_common_defaults(policy, element_bytes(s.a.element));
    return policy;
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    TILEGEMM_RULE(!is_complex(s.a.element) || (p.engine != Engine::wgmma && p.engine != Engine::small_k),
                  "native complex products run on the simt, mma, panel and gemv engines");
    return with_engine(p, [&](IsEngine auto engine) { return engine.template check<Report>(p, s); });
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool narrows) {
    return with_engine(p, [&](IsEngine auto engine) { return engine.kernel(p, s, narrows); });
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    return with_engine(p, [&](IsEngine auto engine) { return engine.traits(spec, p); });
  }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    list_product(list, candidate, needs);
    if (needs.packing) list.add(packing(candidate.spec.signature));
  }
};

}  // namespace tilegemm::detail
