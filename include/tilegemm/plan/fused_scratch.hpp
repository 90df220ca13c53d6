// What a fused call needs beyond its product's own scratch memory.
#pragma once

#include "tilegemm/epilogue/fused/slots.hpp"
#include "tilegemm/epilogue/partial_sums.cuh"
#include "tilegemm/plan/arrange.hpp"

namespace tilegemm::detail {

// Whether an interleaved B is first copied into one matrix.
inline bool joins_b(const Candidate& candidate, const Request& request) {
  if (request.b.interleaving == Interleaving::none || request.shape.k == 0) return false;
  const KernelTraits& kernel = candidate.kernel;
  return !kernel.reads_interleaved || candidate.policy.pack.b || request.b.interleaving == Interleaving::scattered ||
         (kernel.uses_tma && request.b.interleaving != Interleaving::mappable);
}

// Whether the kernel leaves its sums in scratch memory, for another to take through the epilogue.
inline bool leaves_raw_sums(const Candidate& candidate, const Request& request) {
  return request.fusion.exists && !candidate.kernel.makes_strips();
}

constexpr int64_t raw_sums_ld(int cols) { return round_up<int64_t>(cols, chunk_cols); }

// Strips begin at multiples of this, from a window's corner.
inline Policy::Grid slot_cell(const Candidate& candidate, const Request& request) {
  if (leaves_raw_sums(candidate, request)) return {chunk_rows, chunk_cols};
  const Policy& policy = candidate.policy;
  Policy::Grid cell{gcd(policy.block.m, candidate.kernel.strips.m), gcd(policy.block.n, candidate.kernel.strips.n)};
  if (policy.cluster_k > 1) cell.m = gcd(cell.m, cluster_share_rows);
  if (policy.split_k > 1) {
    int rows = max_summed_rows;
    while (rows > 1 && !slices_fit(policy.split_k, rows, request.scalar_bytes)) rows /= 2;
    cell = {gcd(cell.m, rows), gcd(cell.n, chunk_cols)};
  }
  return cell;
}

// The states that must outlast a piece with such a window, for one batch.
inline int64_t carried_states_for(Reduced kind, int rows, int cols, const Shape& shape) {
  const bool is_cut = (kind != each_row && rows < shape.m) || (kind != each_col && cols < shape.n);
  return is_cut ? round_up<int64_t>(SlotGrid::of(kind, shape.m, shape.n, {1, 1}).lines, vector_bytes) : 0;
}

struct FusedBytes {
  struct Parts {
    int64_t each = 0;  // batch of a piece
    int64_t once = 0;
  };

  int64_t raw_sums = 0;  // for each matrix of C
  int64_t unquantized = 0;
  Parts states;
  Parts carried;
};

inline FusedBytes fused_bytes(const Candidate& candidate, int rows, int cols, const Request& request) {
  FusedBytes bytes;
  if (!request.fusion.exists) return bytes;
  if (leaves_raw_sums(candidate, request)) bytes.raw_sums = rows * raw_sums_ld(cols) * request.scalar_bytes;
  if (request.fusion.quantizes_later) bytes.unquantized = rows * raw_sums_ld(cols) * request.scalar_bytes;
  for (const Reduced kind : {each_row, each_col, each_batch}) {
    const int each = request.fusion.state_bytes[kind];
    const SlotGrid grid = SlotGrid::of(kind, rows, cols, slot_cell(candidate, request), request.shape.cut);
    bytes.states.each += each * grid.batch_stride();
    bytes.states.once += each * grid.states(0);
    (grid.spans_groups ? bytes.carried.once : bytes.carried.each) +=
        each * carried_states_for(kind, rows, cols, request.shape);
  }
  return bytes;
}

}  // namespace tilegemm::detail
