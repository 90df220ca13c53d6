// What the host and this method's kernels agree on.
#pragma once

#include "tilegemm/method/split_half/scale.hpp"
#include "tilegemm/tile/plane_product.hpp"
#include "tilegemm/tile/repair.cuh"

namespace tilegemm::detail {

// The planes are the high and the low halves. An output takes a sum, the sum of one step, and that of its small terms.
inline constexpr PlaneProduct halves_product{Family::halves_wgmma, Family::halves_mma, ElementType::f16, 2, 64, 3};

// Larger blocks keep fewer bundles in L2 at once, and smaller ones even out the unequal bundles of a triangle.
constexpr int split_threads(bool masked) { return masked ? 512 : 1024; }

// A thread of such a block loads so many vectors at once, each of so many neighbours.
inline constexpr int split_loads = 4;
inline constexpr int split_width = 4;

// Where a block's warps combine what they know of each line.
struct BundleTotals {
  uint32_t peaks[warp_size];
  uint32_t negated_least[warp_size];
  uint32_t lossy_factors[warp_size];
  uint32_t norms[warp_size];
  uint32_t have_factors[warp_size];
};

struct SplitJob : PlanesJob<float, __half, HalvesScale> {
  SpanScales spans;
  int row_threads = 0;  // along a row of memory
  int bundle_lines = 0;
  int64_t bundles = 0;
};

struct SplitParams {
  SplitJob jobs[2];
  Tally* tally;  // to clear, if there is one
};

// A and B are the instruction's, so for a swapped tile all of this describes the transposed product.
template <Major A, Major B>
struct HalvesParams {
  Guard<HalvesScale> guard;
  SpanScales a_spans;
  SpanScales b_spans;
  Entries<float, A> a;  // as the caller gave them
  Entries<float, B> b;
  float threshold;
};

}  // namespace tilegemm::detail
