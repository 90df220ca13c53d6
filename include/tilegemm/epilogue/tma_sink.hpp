// A sink, with what the TMA needs to store its matrix.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// A warp sends C to the TMA in boxes of this many rows, and has room for two.
inline constexpr int output_box_rows = 16;
inline constexpr int staging_bytes_per_warp = 2 * output_box_rows * swizzle_bytes;

// Which tiles of C may leave through the TMA.
enum class MappedTiles { none, whole, all };

template <class Sink>
struct TmaSink {
  arch::TensorMap map;
  MappedTiles mapped;
  Sink sink;
};

}  // namespace tilegemm::detail
