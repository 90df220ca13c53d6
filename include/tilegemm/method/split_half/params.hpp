// What the host and this method's kernels agree on.
#pragma once

#include "tilegemm/method/split_half/scale.hpp"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// Two outputs take two sums, two sums of one step, and two of their small terms.
constexpr WgmmaTileSpec halves_tile(const KernelSpec& spec) {
  return wgmma_tile_of(spec.tile, 2, spec.signature.a_major, spec.signature.b_major, /*planes=*/2, 6);
}

// Larger blocks keep fewer bundles in L2 at once, and smaller ones even out the unequal bundles of a triangle.
constexpr int split_threads(bool masked) { return masked ? 512 : 1024; }

// A thread of such a block loads so many vectors at once, each of so many neighbours.
inline constexpr int split_loads = 4;
inline constexpr int split_width = 4;

// The lines that a spare warp splits at once. They share the wait for claiming and publishing them.
inline constexpr int warp_bundle_lines = 4;

// Where a block's warps combine what they know of each line.
struct BundleTotals {
  uint32_t peaks[32];  // the bits of a magnitude, which order NaN above Inf above every number
  uint32_t lossy[32];
  uint32_t norms[32];
};

struct SplitJob : PlanesJob<float, __half, HalvesScale> {
  int64_t first_deferred = 0;  // the lines from here on are left to the product's kernel
};

struct BundledSplitJob : SplitJob {
  int row_threads;  // along a row of memory
  int bundle_lines;
  int64_t bundles;
};

struct SplitParams {
  BundledSplitJob jobs[2];
  Tally* tally;  // to clear, if there is one
};

struct SplitHalfParams {
  Guard<HalvesScale> guard;
  float threshold;
  SplitJob jobs[2];
};

}  // namespace tilegemm::detail
