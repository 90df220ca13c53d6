// What a call keeps in scratch memory, and where.
#pragma once

#include "tilegemm/method/split_half/guard.hpp"
#include "tilegemm/plan/arrange.hpp"

namespace tilegemm::detail {

// Scratch memory starts on this boundary, wherever the workspace does, and so does each of its parts.
inline constexpr int64_t scratch_alignment = 256;

// A batch whose copies would take more than this runs in pieces.
inline constexpr int64_t piece_bytes = int64_t{512} << 20U;

constexpr int64_t workspace_for(int64_t scratch_bytes) {
  return scratch_bytes == 0 ? 0 : scratch_bytes + scratch_alignment - 1;
}

// An input's copy: packed, or split into halves.
struct InputCopy {
  int rows = 0;
  int cols = 0;
  bool transposed = false;
  int64_t ld = 0;
  int64_t matrix_bytes = 0;
  int64_t scales = 0;  // for each matrix
  int64_t at = 0;
  int64_t scales_at = 0;

  [[nodiscard]] bool exists() const { return rows > 0; }
};

struct ScratchLayout {
  InputCopy a;
  InputCopy b;
  int64_t tally_at = 0;
  int64_t verdicts_at = 0;
  int64_t partials_at = 0;
  int piece_batches = 0;
  int64_t bytes = 0;
};

// More than any device has, and small enough to add up.
inline int64_t saturated_product(int64_t x, int64_t y) {
  return static_cast<double>(x) * static_cast<double>(y) < 0x1p58 ? x * y : int64_t{1} << 58U;
}

// Which inputs are copied before the product.
struct Packing {
  bool a = false;
  bool b = false;
};

// wgmma takes TF32 only along k.
inline bool needs_transposing(const MatrixFacts& input, const Policy& policy) {
  return policy.engine == Engine::wgmma && policy.math == Math::tf32 && input.major == Major::line;
}

inline Packing needed_packing(const Policy& policy, const Request& request) {
  if (policy.engine != Engine::wgmma || request.shape.k == 0) return {};
  const auto needs = [&](const MatrixFacts& input) {
    return !input.mappable || policy.math == Math::emulated || needs_transposing(input, policy);
  };
  return {needs(request.a), needs(request.b)};
}

inline InputCopy copy_of(const MatrixFacts& input, int lines, const Policy& policy, const Request& request) {
  const bool emulated = policy.math == Math::emulated;
  InputCopy copy{lines, request.shape.k, needs_transposing(input, policy)};
  if (input.major == Major::line && !copy.transposed) swap_values(copy.rows, copy.cols);
  // Long rows start on a cache line, which the TMA reads fastest.
  const int bytes = emulated ? 2 : element_bytes(request.in);
  copy.ld = round_up<int64_t>(copy.cols, (copy.cols >= 256 ? 128 : vector_bytes) / bytes);
  copy.matrix_bytes = saturated_product(copy.rows, copy.ld * element_bytes(request.in));
  copy.scales = emulated ? round_up<int64_t>(lines, guard_tile.n) : 0;
  return copy;
}

inline ScratchLayout lay_out_scratch(const Policy& policy, Packing packing, Split split, const Request& request) {
  const Shape& shape = request.shape;
  ScratchLayout layout;
  if (packing.a) layout.a = copy_of(request.a, shape.m, policy, request);
  if (packing.b) layout.b = copy_of(request.b, shape.n, policy, request);
  const Policy::Block tile = cluster_tile(policy);
  const int64_t partial_bytes = int64_t{tile.m} * partials_ld(tile) * max(element_bytes(request.in), 4);
  const struct {
    int64_t* at;
    int64_t bytes;
    bool per_batch;
  } parts[] = {
      {&layout.a.at, layout.a.matrix_bytes, !request.a.shared},
      {&layout.b.at, layout.b.matrix_bytes, !request.b.shared},
      {&layout.a.scales_at, layout.a.scales * bytes_of<LineScale>, !request.a.shared},
      {&layout.b.scales_at, layout.b.scales * bytes_of<LineScale>, !request.b.shared},
      {&layout.tally_at, policy.math == Math::emulated ? bytes_of<Tally> : 0, false},
      {&layout.verdicts_at, policy.math == Math::emulated ? verdict_index(shape, 1, 0, 0) : 0, true},
      {&layout.partials_at, split.tiles * split.slices * partial_bytes, false},
  };

  int64_t fixed = 0;
  int64_t per_batch = 0;
  for (const auto& part : parts) {
    if (part.bytes > 0) fixed += scratch_alignment;
    (part.per_batch ? per_batch : fixed) += part.bytes;
  }
  layout.piece_batches = shape.batches;
  if (per_batch > 0 && shape.batches > 1) {
    const int64_t room = min(piece_bytes, request.workspace_limit - (scratch_alignment - 1) - fixed);
    const auto fit = static_cast<int>(clamp<int64_t>(room / per_batch, 1, shape.batches));
    layout.piece_batches = ceil_div(shape.batches, ceil_div(shape.batches, fit));
  }
  layout.bytes = fixed + per_batch * layout.piece_batches;

  int64_t next = 0;
  for (const auto& part : parts) {
    *part.at = next;
    next += round_up(part.bytes * (part.per_batch ? layout.piece_batches : 1), scratch_alignment);
  }
  return layout;
}

// After the emulated product an input's halves are dead, and their memory is just the size of an aligned copy for the
// native kernel. But a shared input's halves serve later pieces too.
inline Packing packing_to_recompute(const ScratchLayout& halves, const Request& request) {
  const bool one_piece = halves.piece_batches == request.shape.batches;
  const auto packs = [&](const MatrixFacts& input, const InputCopy& copy) {
    return copy.exists() && !input.aligned() && (one_piece || !input.shared);
  };
  return {packs(request.a, halves.a), packs(request.b, halves.b)};
}

}  // namespace tilegemm::detail
