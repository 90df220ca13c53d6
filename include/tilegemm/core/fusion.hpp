// What a fused call has beyond A, B and C, with its types erased. A call is fused if its epilogue pairs, stores or
// reduces, if its C is discarded, or if its B is interleaved.
#pragma once

#include "tilegemm/core/erased_view.hpp"

namespace tilegemm::detail {

// What a reduction has one result for.
enum Reduced { each_row, each_col, each_batch, reduced_kinds };

// Of a product with this C, as far as that shows.
constexpr Cut cut_in(const Geometry& c) { return !c.side.has_groups() ? Cut::none : c.side.of_cols ? Cut::n : Cut::m; }

// Whether groups cut the results, so that there is one set of them for all.
constexpr bool results_span_groups(Reduced kind, Cut cut) {
  return (kind == each_row && cut == Cut::m) || (kind == each_col && cut == Cut::n);
}

// A fused epilogue sees the sums in chunks of at most this size, one to a warp.
inline constexpr int chunk_rows = 16;
inline constexpr int chunk_cols = 32;

// Of a block whose scale a product computes.
inline constexpr int max_scale_side = 128;

struct FusionFacts {
  bool exists = false;
  int reductions = 0;
  int state_bytes[reduced_kinds] = {};  // of all the reductions of each kind
  bool quantizes_later = false;         // C waits in scratch memory for a kernel of its own

  friend bool operator==(const FusionFacts&, const FusionFacts&) = default;
};

// With this, a product's C only has its sizes and mask, and is never transposed.
struct Fusion {
  FusionFacts facts;
  ErasedView* outputs = nullptr;  // in the epilogue's order, and then C unless it is discarded
  int output_count = 0;
  bool interleaved = false;
  ErasedView halves[2] = {};  // of an interleaved B, each lines x k

  // Whether each odd line of B lies equally far from the even one before it.
  [[nodiscard]] bool has_gap() const {
    const Geometry& even = halves[0].geometry;
    const Geometry& odd = halves[1].geometry;
    return halves[0].major() == Major::k && !even.indirect && !odd.indirect && even.ld == odd.ld &&
           even.batch_stride == odd.batch_stride;
  }

  // That distance is taken upwards, so the lines may come odd first.
  [[nodiscard]] bool is_reversed() const { return halves[1].address < halves[0].address; }

  [[nodiscard]] int64_t gap_bytes() const {
    return static_cast<int64_t>(max(halves[0].address, halves[1].address) - min(halves[0].address, halves[1].address));
  }
};

}  // namespace tilegemm::detail
