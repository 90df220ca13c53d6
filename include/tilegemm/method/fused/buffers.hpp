// What a fused call needs beyond its product's own scratch memory.
#pragma once

#include "tilegemm/epilogue/fused/slots.hpp"
#include "tilegemm/epilogue/partial_sums.cuh"
#include "tilegemm/plan/piece.hpp"

namespace tilegemm::detail {

inline constexpr BufferName joined_b{"the halves of B are first copied into one matrix"};
inline constexpr BufferName raw_sums{"the epilogue runs in a kernel of its own"};
inline constexpr BufferName unquantized{"C is quantised by a kernel of its own"};
inline constexpr BufferName reduction_states;
inline constexpr BufferName carried_states;

// Whether an interleaved B is first copied into one matrix.
inline bool joins_b(const Candidate& candidate, const Request& request) {
  if (request.b.interleaving == Interleaving::none || request.shape.k == 0) return false;
  const KernelTraits& kernel = candidate.kernel;
  return !kernel.reads_interleaved || candidate.policy.pack.b || request.b.interleaving == Interleaving::scattered ||
         (kernel.uses_tma && request.b.interleaving != Interleaving::mappable);
}

inline ErasedView joined_copy(const Request& request, int lines) {
  return copy_of(request.b, lines, request.shape.k, MethodModel{});
}

constexpr int64_t raw_sums_ld(int cols) { return round_up<int64_t>(cols, chunk_cols); }

// A matrix like C, of sums, in the piece's batches. Only this window of it exists.
inline ErasedView window_in_scratch(const Piece& piece, const BufferName& buffer, const Window& window) {
  const auto& [rows, cols] = window;
  const Shape& shape = piece.decision.request.shape;
  const int64_t ld = raw_sums_ld(cols.count);
  const int bytes = piece.decision.request.scalar_bytes;
  const bool is_shared = cuts_c(shape.cut);
  return {'C',          reinterpret_cast<uintptr_t>(piece.at(buffer)) - (rows.first * ld + cols.first) * bytes,
          bytes,        Layout::row_major,
          shape.c.side, {shape.m, shape.n, ld, is_shared ? 1 : piece.batches.count, is_shared ? 0 : rows.count * ld}};
}

// Strips begin at multiples of this, from a window's corner. The sum of slices may make them lower still.
constexpr Policy::Grid strip_cell(const Policy& policy, const KernelTraits& kernel) {
  Policy::Grid cell{gcd(policy.block.m, kernel.strips.m), gcd(policy.block.n, kernel.strips.n)};
  if (policy.cluster_k > 1) cell.m = gcd(cell.m, cluster_share_rows);
  if (policy.split_k > 1) cell.n = gcd(cell.n, chunk_cols);
  return cell;
}

inline Policy::Grid slot_cell(const Candidate& candidate, const Request& request) {
  if (!candidate.kernel.makes_strips()) return {chunk_rows, chunk_cols};
  const Policy& policy = candidate.policy;
  Policy::Grid cell = strip_cell(policy, candidate.kernel);
  if (policy.split_k > 1) {
    int rows = max_summed_rows;
    while (rows > 1 && !slices_fit(policy.split_k, rows, request.scalar_bytes)) rows /= 2;
    cell.m = gcd(cell.m, rows);
  }
  return cell;
}

inline bool quantizes_later(const Candidate& candidate, const Request& request) {
  return request.fusion.quantizes_later && !candidate.spec.signature.c.scales_in_sink;
}

// The states that must outlast a piece with such a window, for one batch.
inline int64_t carried_states_for(Reduced kind, int rows, int cols, const Shape& shape) {
  const bool is_cut = (kind != each_row && rows < shape.m) || (kind != each_col && cols < shape.n);
  return is_cut ? round_up<int64_t>(SlotGrid::of(kind, shape.m, shape.n, {1, 1}).lines, vector_bytes) : 0;
}

inline void add_fused_buffers(Buffers& buffers, const PieceSize& piece) {
  const auto& [candidate, request, rows, cols] = piece;
  if (joins_b(candidate, request))
    buffers.add(passed_through(
        buffer_of(joined_b, copy_bytes(joined_copy(request, cols), {}), request.b.shared, {false, true})));
  const auto add_sums = [&](const BufferName& name) {
    const int64_t bytes = piece.rows * raw_sums_ld(piece.cols) * piece.request.scalar_bytes;
    buffers.add(passed_through(buffer_of(name, bytes, cuts_c(piece.request.shape.cut), {true, true})));
  };
  if (!candidate.kernel.makes_strips()) add_sums(raw_sums);
  if (quantizes_later(candidate, request)) add_sums(unquantized);
  // States are cleared, written and merged.
  Buffer states{&reduction_states, 0, 0, {true, true}, 3, 2 * request.fusion.reductions};
  Buffer carried{&carried_states};
  for (const Reduced kind : {each_row, each_col, each_batch}) {
    const int each = request.fusion.state_bytes[kind];
    const SlotGrid grid = SlotGrid::of(kind, rows, cols, slot_cell(candidate, request), request.shape.cut);
    states.each += each * grid.batch_stride();
    states.once += each * grid.states(0);
    (grid.spans_groups ? carried.once : carried.each) += each * carried_states_for(kind, rows, cols, request.shape);
  }
  buffers.add(states);
  buffers.add(carried);
}

}  // namespace tilegemm::detail
