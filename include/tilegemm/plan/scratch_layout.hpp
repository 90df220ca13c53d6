// What a call keeps in scratch memory, where, and how much of the product goes through it at a time.
#pragma once

#include <numeric>

#include "tilegemm/plan/arrange.hpp"

namespace tilegemm::detail {

// Scratch memory starts on this boundary, wherever the workspace does, and so does each of its parts.
inline constexpr int64_t scratch_alignment = 256;

// A batch that would take more than this runs in pieces.
inline constexpr int64_t max_batch_bytes = int64_t{512} << 20U;

// Small pieces copy their inputs many times, so only a full device has a single product cut to fit less than this.
inline constexpr int64_t min_window_bytes = int64_t{64} << 20U;

// A window that spans C is no thinner and no smaller than this, or it would leave the GPU idle.
inline constexpr int min_strip_lines = 512;
inline constexpr int min_strip_entries = 2048 * 2048;

constexpr int64_t workspace_for(int64_t scratch_bytes) {
  return scratch_bytes == 0 ? 0 : scratch_bytes + scratch_alignment - 1;
}

inline char* align_scratch(void* memory) {
  return static_cast<char*>(memory) + (0 - reinterpret_cast<uintptr_t>(memory)) % scratch_alignment;
}

// Rows of partial sums are padded to whole vectors.
constexpr int partials_ld(const Policy::Block& tile) { return round_up(tile.n, 4); }

// The buffers that any method may have.
inline constexpr BufferName input_copies[2];
inline constexpr BufferName side_data[2];
inline constexpr BufferName partial_sums;

// A piece is a window of C in some of the batches. Usually it is the whole product.
struct ScratchLayout {
  int piece_rows = 0;
  int piece_cols = 0;
  int piece_batches = 0;
  Policy::Inputs copies = {};
  int64_t bytes = 0;
  // The totals of what its buffers say.
  Policy::Inputs shrinks = {};
  double moved_bytes = 0;
  int launches = 0;

  struct Part {
    const BufferName* name = nullptr;
    int64_t offset = 0;
  } parts[max_buffers] = {};

  // A buffer's place in scratch memory, or 0 if the layout lacks it.
  [[nodiscard]] int64_t offset_of(const BufferName& name) const {
    for (int i = 0; i < max_buffers && parts[i].name != nullptr; ++i) {
      if (parts[i].name == &name) return parts[i].offset;
    }
    return 0;
  }

  [[nodiscard]] Window first_window() const { return {{0, piece_rows}, {0, piece_cols}}; }
  [[nodiscard]] int pieces_down(const Shape& shape) const { return ceil_div(shape.m, piece_rows); }
  [[nodiscard]] int pieces_across(const Shape& shape) const { return ceil_div(shape.n, piece_cols); }
  [[nodiscard]] int64_t windows(const Shape& shape) const { return int64_t{pieces_down(shape)} * pieces_across(shape); }
  [[nodiscard]] int64_t pieces(const Shape& shape) const {
    return windows(shape) * ceil_div(shape.batches, piece_batches);
  }
};

inline bool must_copy(const MatrixFacts& input, const Candidate& candidate) {
  return candidate.method_for(input).planes > 0 || (input.rearranged && !candidate.gathers(input)) ||
         (candidate.kernel.uses_tma && !input.mappable) || (candidate.kernel.k_major_only && input.major != Major::k);
}

// A pointer array's copy stands by for those of its matrices that turn out not to be aligned.
inline bool has_standby_copy(const MatrixFacts& input, bool packed, const Candidate& candidate) {
  return candidate.kernel.uses_tma && input.indirect && !packed && !must_copy(input, candidate);
}

inline bool has_planes_already(const MatrixFacts& input, const Candidate& candidate) {
  return input.prepared && candidate.method_for(input).planes > 0;
}

// Which inputs the call copies to its scratch memory.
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
  return copy_of(input, lines, k, candidate.method_for(input), candidate.kernel.k_major_only);
}

// The bytes of all planes of one matrix. The input's extent has been checked, so this cannot overflow.
inline int64_t copy_bytes(const ErasedView& copy, const MethodModel& method) {
  return copy.outer_size() * copy.geometry.ld * copy.element_bytes * max(method.planes, 1);
}

inline void add_input_buffers(Buffers& buffers, const PieceSize& piece, Policy::Inputs copies) {
  const auto& [candidate, request, rows, cols] = piece;
  for (const bool of_a : {true, false}) {
    const MatrixFacts& input = of_a ? request.a : request.b;
    const MethodModel& method = candidate.method_for(input);
    const int lines = of_a ? rows : cols;
    if (of_a ? copies.a : copies.b) {
      const int64_t bytes = copy_bytes(copy_of(input, lines, request.shape.k, candidate), method);
      buffers.add(buffer_of(input_copies[of_a ? 0 : 1], bytes, input.shared, {of_a, !of_a}));
    }
    if (method.side_bytes != nullptr && !has_planes_already(input, candidate))
      buffers.add(buffer_of(side_data[of_a ? 0 : 1], method.side_bytes(lines, request.shape.k), input.shared));
  }
}

inline void add_partial_sums(Buffers& buffers, const PieceSize& piece) {
  const auto& [candidate, request, rows, cols] = piece;
  const Policy& policy = candidate.policy;
  if (policy.split_k <= 1) return;
  const bool splits_all = policy.split_tiles == 0;
  const Policy::Block tile = cluster_tile(policy);
  const int64_t tiles =
      schedule_for(candidate, request.shape, {{0, rows}, {0, cols}}).tiles() / (splits_all ? request.shape.batches : 1);
  const int64_t sums = split_tiles_of(policy, tiles) * policy.split_k * tile.m * partials_ld(tile);
  buffers.add(buffer_of(partial_sums, sums * request.scalar_bytes, !splits_all || request.shape.cut == Cut::k,
                        {splits_all, splits_all}));
}

// The layout for pieces of this size, with as many batches as fit.
TILEGEMM_OUTLINE inline ScratchLayout lay_out_window(const PieceSize& piece) {
  const auto& [candidate, request, rows, cols] = piece;
  const int batches = request.shape.batches;
  ScratchLayout layout{rows, cols, batches, copied_inputs(candidate, request)};
  Buffers buffers;
  add_input_buffers(buffers, piece, layout.copies);
  add_partial_sums(buffers, piece);
  for (const AddBuffers add : {candidate.kernel.add_buffers, candidate.method->add_buffers}) {
    if (add != nullptr) add(buffers, piece);
  }
  for (const Pass* pass : candidate.passes) {
    if (pass != nullptr) pass->add_buffers(buffers, piece);
  }
  int64_t fixed = 0;
  int64_t per_batch = 0;
  for (int i = 0; i < buffers.count; ++i) {
    fixed += scratch_alignment + buffers.list[i].once;
    per_batch += buffers.list[i].each;
  }
  if (per_batch > 0 && batches > 1) {
    const int64_t room = min(max_batch_bytes, request.workspace_limit - (scratch_alignment - 1) - fixed);
    const auto fit = static_cast<int>(clamp<int64_t>(room / per_batch, 1, batches));
    layout.piece_batches = ceil_div(batches, ceil_div(batches, fit));
  }
  layout.bytes = fixed + per_batch * layout.piece_batches;
  int64_t offset = 0;
  for (int i = 0; i < buffers.count; ++i) {
    const Buffer& buffer = buffers.list[i];
    const int64_t size = round_up(buffer.each * layout.piece_batches + buffer.once, scratch_alignment);
    layout.parts[i] = {buffer.name, offset};
    offset += size;
    layout.shrinks = {layout.shrinks.a || buffer.shrinks.a, layout.shrinks.b || buffer.shrinks.b};
    layout.moved_bytes += static_cast<double>(size) * buffer.accesses;
    layout.launches += buffer.launches;
  }
  return layout;
}

// Cuts C into more and more windows until one fits or is a single tile. A is copied again for each column of them, so
// one side of C stays whole if the windows are then large enough. Otherwise the side that saves more is cut.
TILEGEMM_OUTLINE inline ScratchLayout lay_out_scratch(const Candidate& candidate, const Request& request,
                                                      const DeviceFacts& facts) {
  const Shape& shape = request.shape;
  Policy::Block tile = cluster_tile(candidate.policy);
  tile = {std::lcm(tile.m, request.fusion.window_unit.m), std::lcm(tile.n, request.fusion.window_unit.n)};
  const int64_t limit =
      max(request.workspace_limit, request.is_device_full ? 0 : min(min_window_bytes, facts.pool_limit));
  const auto shorter = [](int side, int size, int tile_side) {
    const int64_t cuts = ceil_div(size, side);
    const int64_t even = round_up<int64_t>(ceil_div<int64_t>(size, cuts + 1 + cuts / 4), tile_side);
    return static_cast<int>(min<int64_t>(even, (side - 1) / tile_side * tile_side));
  };
  ScratchLayout layout = lay_out_window({candidate, request, shape.m, shape.n});
  if (workspace_for(layout.bytes) > limit && layout.copies.a && layout.shrinks.a && layout.shrinks.b) {
    const bool cuts_rows = shape.m >= shape.n;
    const int size = cuts_rows ? shape.m : shape.n;
    const int unit = cuts_rows ? tile.m : tile.n;
    const int least = max(max(min_strip_lines, unit), min_strip_entries / min(shape.m, shape.n));
    for (int side = size; side > unit && (side = shorter(side, size, unit)) >= least;) {
      const ScratchLayout strips =
          lay_out_window({candidate, request, cuts_rows ? side : shape.m, cuts_rows ? shape.n : side});
      if (workspace_for(strips.bytes) <= limit) return strips;
    }
  }
  while (workspace_for(layout.bytes) > limit) {
    int rows = layout.piece_rows;
    int cols = layout.piece_cols;
    const bool cuts_rows = rows > tile.m && layout.shrinks.a;
    const bool cuts_cols = cols > tile.n && layout.shrinks.b;
    if (!cuts_rows && !cuts_cols) break;
    if (cuts_rows && (!cuts_cols || rows >= cols)) {
      rows = shorter(rows, shape.m, tile.m);
    } else {
      cols = shorter(cols, shape.n, tile.n);
    }
    layout = lay_out_window({candidate, request, rows, cols});
  }
  return layout;
}

}  // namespace tilegemm::detail
