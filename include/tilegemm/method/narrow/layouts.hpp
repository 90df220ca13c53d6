// What the host and the narrow kernels agree on.
#pragma once

#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// Whether each step's sums move to float. Scaled integers stay in the tensor cores only in the widest tile, which then
// has a limit on k.
constexpr bool promotes_sums(const KernelSpec& spec) {
  const Signature& s = spec.signature;
  if (s.a.varies_along_k() || s.b.varies_along_k()) return true;
  return s.a.element == ElementType::s8 ? s.out != ElementType::u32 && spec.tile.block.n < 256
                                        : spec.tile.math == Math::native;
}

constexpr WgmmaTileSpec bytes_tile(const KernelSpec& spec) {
  return wgmma_tile_of(spec.tile, 1, Major::k, Major::k, 1, !promotes_sums(spec) ? 2 : spec.tile.block.n > 128 ? 3 : 4);
}

// Which side of a product has the narrow weights, and which the wider activations.
struct Sides {
  bool weights_are_b;
  Format weights;
  ElementType activations;  // FP8 counts as bfloat16, which a loader decodes it to

  constexpr explicit Sides(const Signature& s)
      : weights_are_b(is_narrow(s.b.element) && s.a.packed() <= s.b.packed()),
        weights(weights_are_b ? s.b : s.a),
        activations((weights_are_b ? s.a : s.b).element) {
    if (is_fp8(activations)) activations = ElementType::bf16;
  }

  // Converts a policy to the same with the weights' lines for its rows, or back.
  [[nodiscard]] constexpr Policy turned(const Policy& policy) const {
    return weights_are_b ? transposed(policy) : policy;
  }
};

// The weights are the instruction's A, since only that may come from registers.
constexpr WgmmaTileSpec decoding_tile(const KernelSpec& spec) {
  const Sides sides(spec.signature);
  const Policy::Block block = sides.turned({.block = spec.tile.block}).block;
  return {.rows = block.m,
          .cols = block.n,
          .depth = block.k,
          .groups_down = spec.tile.thread_count() / arch::warpgroup_size,
          .groups_across = 1,
          .narrows = false,
          .swapped = sides.weights_are_b,
          .element_bytes = 2,
          .a_major = Major::k,
          .b_major = Major::k,
          .packed_weights = sides.weights.packed()};
}

// Four bits beside FP8 have the same roles, and the sums of an 8-bit product that promotes.
constexpr WgmmaTileSpec widening_tile(const KernelSpec& spec) {
  WgmmaTileSpec tile = decoding_tile(spec);
  tile.element_bytes = 1;
  tile.registers_per_pair = tile.cols > 128 ? 3 : 4;
  return tile;
}

// The lines of activations in a tile of the kernel for few rows, and its threads on a multiprocessor.
inline constexpr int few_rows_tokens = 8;
inline constexpr int few_rows_resident_threads = 512;

// A larger scale has larger bits, and NaN the largest. So the scale of a block that several warps share is the maximum
// of those of their parts, in any order.
enum class QuantizePass { clear, measure, encode, measure_and_encode };

// In quantising a warp takes a patch, and a lane 16 neighbours in a row.
struct QuantizePatches {
  static constexpr int threads = 256;
  static constexpr int rows = 8;
  static constexpr int cols = 128;

  Window window;
  int batches;

  [[nodiscard]] TILEGEMM_HOST_DEVICE int down() const { return ceil_div(window.rows.count, rows); }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int across() const { return ceil_div(window.cols.count, cols); }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t count() const { return int64_t{down()} * across() * batches; }
};

}  // namespace tilegemm::detail
