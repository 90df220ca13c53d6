// What a fused call has beyond A, B and its links.
#pragma once

#include "tilegemm/core/chunks.hpp"
#include "tilegemm/core/erased_view.hpp"
#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

// Which size the groups cut, as far as C shows it. Groups along k leave no mark on C.
constexpr Cut cut_in(const Geometry& c) { return !c.side.has_groups() ? Cut::none : c.side.of_cols ? Cut::n : Cut::m; }

struct FusionFacts {
  bool exists = false;
  int reductions = 0;
  int state_bytes[reduced_kinds] = {};  // of all the reductions of each kind
  bool quantizes_later = false;         // C waits in scratch memory for a kernel of its own
  Policy::Grid window_unit = {1, 1};    // a window's sides are multiples of this, unless they reach C's

  friend bool operator==(const FusionFacts&, const FusionFacts&) = default;
};

// The outputs of a fused call. The product's own C then has only sizes and a mask, and is never transposed.
struct Fusion {
  FusionFacts facts;
  ErasedView stored = {};  // C, unless it is discarded or a link writes it
  bool interleaved = false;
  ErasedView halves[2] = {};  // the even and the odd lines of an interleaved B, each lines x k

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
