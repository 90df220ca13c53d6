// What a call keeps in scratch memory, where, and how much of the product goes through it at a time.
#pragma once

#include <numeric>

#include "tilegemm/plan/fused_scratch.hpp"

namespace tilegemm::detail {

// Scratch memory starts on this boundary, wherever the workspace does, and so does each of its parts.
inline constexpr int64_t scratch_alignment = 256;

// A batch that would take more than this runs in pieces.
inline constexpr int64_t max_batch_bytes = int64_t{512} << 20U;

// Small pieces copy their inputs many times, so only a full device has a single product cut to fit less than this.
inline constexpr int64_t min_window_bytes = int64_t{64} << 20U;

constexpr int64_t workspace_for(int64_t scratch_bytes) {
  return scratch_bytes == 0 ? 0 : scratch_bytes + scratch_alignment - 1;
}

inline char* align_scratch(void* memory) {
  return static_cast<char*>(memory) + (0 - reinterpret_cast<uintptr_t>(memory)) % scratch_alignment;
}

// Rows of partial sums are padded to whole vectors.
constexpr int partials_ld(const Policy::Block& tile) { return round_up(tile.n, 4); }

enum ScratchPart {
  a_copy,
  b_copy,
  a_side,
  b_side,
  c_side,
  method_state,
  partial_sums,
  tensor_maps,
  b_joined,
  raw_sums,
  unquantized,
  reduction_states,
  carried_states,
  group_starts,
  tile_queue,
  a_assembled,
  b_assembled,
  scratch_parts
};

// With pointer arrays, each batch has a tensor map of 128 bytes for A and for B, and two for C.
inline constexpr int maps_per_batch = 4;

// A piece is a window of C in some of the batches. Usually it is the whole product.
struct ScratchLayout {
  int piece_rows = 0;
  int piece_cols = 0;
  int piece_batches = 0;
  Policy::Inputs copies = {};
  int64_t offsets[scratch_parts + 1] = {};
  int64_t bytes = 0;

  [[nodiscard]] int64_t bytes_of_part(ScratchPart part) const { return offsets[part + 1] - offsets[part]; }
  [[nodiscard]] Window first_window() const { return {{0, piece_rows}, {0, piece_cols}}; }
  [[nodiscard]] int pieces_down(const Shape& shape) const { return ceil_div(shape.m, piece_rows); }
  [[nodiscard]] int pieces_across(const Shape& shape) const { return ceil_div(shape.n, piece_cols); }
  [[nodiscard]] int64_t windows(const Shape& shape) const { return int64_t{pieces_down(shape)} * pieces_across(shape); }
  [[nodiscard]] int64_t pieces(const Shape& shape) const {
    return windows(shape) * ceil_div(shape.batches, piece_batches);
  }
};

inline bool must_copy(const MatrixFacts& input, const Candidate& candidate) {
  return candidate.method->planes > 0 || input.rearranged || (candidate.kernel.uses_tma && !input.mappable) ||
         (candidate.kernel.k_major_only && input.major != Major::k);
}

// A pointer array's copy stands by for those of its matrices that turn out not to be aligned.
inline bool has_standby_copy(const MatrixFacts& input, bool packed, const Candidate& candidate) {
  return candidate.kernel.uses_tma && input.indirect && !packed && !must_copy(input, candidate);
}

inline bool has_planes_already(const MatrixFacts& input, const Candidate& candidate) {
  return input.prepared && candidate.method->planes > 0;
}

// To the call's scratch memory.
inline Policy::Inputs copied_inputs(const Candidate& candidate, const Request& request) {
  if (request.shape.k == 0) return {};
  const auto copied = [&](const MatrixFacts& input, bool packed) {
    if (has_planes_already(input, candidate)) return false;
    // Joining is an interleaved input's packing.
    return (packed && input.interleaving == Interleaving::none) || must_copy(input, candidate) ||
           has_standby_copy(input, packed, candidate);
  };
  return {copied(request.a, candidate.policy.pack.a), copied(request.b, candidate.policy.pack.b)};
}

// The first plane of one matrix of an input's copy, with no address yet.
TILEGEMM_OUTLINE inline ErasedView copy_of(const MatrixFacts& input, int lines, int k, const MethodModel& method,
                                           bool along_k = false) {
  const int bytes = method.planes > 0 ? method.plane_element_bytes : input.element_bytes;
  const bool k_major = input.major == Major::k || along_k || method.planes_along_k;
  ErasedView copy{
      'S', 0, bytes, k_major ? Layout::row_major : Layout::col_major, Structure::dense, {.rows = lines, .cols = k}};
  copy.packed = input.packed;
  // Long rows start on a cache line, which the TMA reads fastest.
  copy.geometry.ld = round_up<int64_t>(copy.inner_size(), (copy.inner_size() >= 256 ? 128 : vector_bytes) / bytes);
  return copy;
}

inline ErasedView copy_of(const MatrixFacts& input, int lines, int k, const Candidate& candidate) {
  return copy_of(input, lines, k, *candidate.method, candidate.kernel.k_major_only);
}

inline ErasedView joined_copy(const Request& request, int lines) {
  return copy_of(request.b, lines, request.shape.k, MethodModel{});
}

// Of all planes of one matrix. The input's extent has been checked, so this cannot overflow.
inline int64_t copy_bytes(const ErasedView& copy, const MethodModel& method) {
  return copy.outer_size() * copy.geometry.ld * copy.element_bytes * max(method.planes, 1);
}

inline int64_t assembled_bytes(const MatrixFacts& input, int lines, int k) {
  return input.assembled ? copy_bytes(copy_of(input, lines, k, MethodModel{}), {}) : 0;
}

// Groups along k are dealt out evenly enough, and a cluster's blocks keep together only by sharing the loads of steps.
inline bool queues_tiles(const Candidate& candidate, const Shape& shape) {
  return cuts_c(shape.cut) && candidate.kernel.persistent && candidate.policy.cluster_k <= 1 && shape.k > 0;
}

// For pieces of this window, with as many batches as fit.
TILEGEMM_OUTLINE inline ScratchLayout lay_out_window(const Candidate& candidate, int rows, int cols,
                                                     const Request& request) {
  const Shape& shape = request.shape;
  const Policy& policy = candidate.policy;
  ScratchLayout layout{rows, cols, shape.batches, copied_inputs(candidate, request)};
  const MethodModel& method = *candidate.method;
  const SideBytes side = method.side_bytes == nullptr ? SideBytes{} : method.side_bytes(rows, cols);
  int64_t partial_bytes = side.sums;
  const bool splits_all = policy.split_tiles == 0 || side.sums > 0;
  if (policy.split_k > 1) {
    const Policy::Block tile = cluster_tile(policy);
    const int64_t tiles =
        schedule_for(candidate, shape, layout.first_window()).tiles() / (splits_all ? shape.batches : 1);
    partial_bytes = split_tiles_of(policy, tiles) * policy.split_k * tile.m * partials_ld(tile) * request.scalar_bytes;
  }
  const bool has_map_arrays = candidate.kernel.uses_tma && (layout.copies.a || layout.copies.b || method.planes > 0) &&
                              (request.a.indirect || request.b.indirect || request.c.indirect);
  const FusedBytes fused = fused_bytes(candidate, rows, cols, request);
  const int64_t table_bytes = shape.cut == Cut::none ? 0 : GroupTable::bytes_per_group;
  const struct {
    int64_t bytes;
    bool per_batch;
    int64_t more = 0;  // once
  } parts[scratch_parts] = {
      {layout.copies.a ? copy_bytes(copy_of(request.a, rows, shape.k, candidate), method) : 0, !request.a.shared},
      {layout.copies.b ? copy_bytes(copy_of(request.b, cols, shape.k, candidate), method) : 0, !request.b.shared},
      {request.a.prepared ? 0 : side.a, !request.a.shared, request.a.gathered_scale_bytes},
      {request.b.prepared ? 0 : side.b, !request.b.shared, request.b.gathered_scale_bytes},
      {side.c, true},
      {side.state, false},
      {partial_bytes, splits_all},
      {has_map_arrays ? maps_per_batch * 128 : 0, true},
      {joins_b(candidate, request) ? copy_bytes(joined_copy(request, cols), {}) : 0, !request.b.shared},
      {fused.raw_sums, !cuts_c(shape.cut)},
      {fused.unquantized, !cuts_c(shape.cut)},
      {fused.states.each, true, fused.states.once},
      {fused.carried.each, true, fused.carried.once},
      {table_bytes, true, table_bytes},
      {queues_tiles(candidate, shape) ? bytes_of<TileQueue> : 0, false},
      {assembled_bytes(request.a, rows, shape.k), !request.a.shared},
      {assembled_bytes(request.b, cols, shape.k), !request.b.shared},
  };

  int64_t fixed = 0;
  int64_t per_batch = 0;
  for (const auto& part : parts) {
    if (part.bytes + part.more > 0) fixed += scratch_alignment + part.more;
    (part.per_batch ? per_batch : fixed) += part.bytes;
  }
  if (per_batch > 0 && shape.batches > 1) {
    const int64_t room = min(max_batch_bytes, request.workspace_limit - (scratch_alignment - 1) - fixed);
    const auto fit = static_cast<int>(clamp<int64_t>(room / per_batch, 1, shape.batches));
    layout.piece_batches = ceil_div(shape.batches, ceil_div(shape.batches, fit));
  }
  layout.bytes = fixed + per_batch * layout.piece_batches;

  for (int i = 0; i < scratch_parts; ++i) {
    layout.offsets[i + 1] =
        layout.offsets[i] +
        round_up(parts[i].bytes * (parts[i].per_batch ? layout.piece_batches : 1) + parts[i].more, scratch_alignment);
  }
  return layout;
}

// Cuts C into more and more windows, along the side that saves more, until one fits or is a single tile.
TILEGEMM_OUTLINE inline ScratchLayout lay_out_scratch(const Candidate& candidate, const Request& request,
                                                      const DeviceFacts& facts) {
  const Shape& shape = request.shape;
  Policy::Block tile = cluster_tile(candidate.policy);
  // No pair of columns is cut.
  if (request.fusion.exists && tile.n % 2 != 0) tile.n *= 2;
  // Nor is a block that shares a computed scale, even if pairs combine.
  if (request.fusion.quantizes_later) tile = {std::lcm(tile.m, max_scale_side), std::lcm(tile.n, 2 * max_scale_side)};
  const int64_t limit =
      max(request.workspace_limit, request.is_device_full ? 0 : min(min_window_bytes, facts.pool_limit));
  const auto shorter = [](int side, int size, int tile_side) {
    const int64_t cuts = ceil_div(size, side);
    const int64_t even = round_up<int64_t>(ceil_div<int64_t>(size, cuts + 1 + cuts / 4), tile_side);
    return static_cast<int>(min<int64_t>(even, (side - 1) / tile_side * tile_side));
  };
  ScratchLayout layout = lay_out_window(candidate, shape.m, shape.n, request);
  while (workspace_for(layout.bytes) > limit) {
    const bool partials = (candidate.policy.split_k > 1 && candidate.policy.split_tiles == 0) ||
                          candidate.method->passes > 1 || request.fusion.reductions > 0 ||
                          request.fusion.quantizes_later || leaves_raw_sums(candidate, request);
    int rows = layout.piece_rows;
    int cols = layout.piece_cols;
    const bool cuts_rows = rows > tile.m && (layout.copies.a || request.a.assembled || partials);
    const bool cuts_cols =
        cols > tile.n && (layout.copies.b || request.b.assembled || joins_b(candidate, request) || partials);
    if (!cuts_rows && !cuts_cols) break;
    if (cuts_rows && (!cuts_cols || rows >= cols)) {
      rows = shorter(rows, shape.m, tile.m);
    } else {
      cols = shorter(cols, shape.n, tile.n);
    }
    layout = lay_out_window(candidate, rows, cols, request);
  }
  return layout;
}

}  // namespace tilegemm::detail
