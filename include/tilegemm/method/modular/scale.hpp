// How a line of entries became integers, and what the guard asks of its sums. docs/accuracy.md has the argument.
#pragma once

#include "tilegemm/method/guarded/planes.hpp"
#include "tilegemm/method/modular/moduli.hpp"

namespace tilegemm::detail {

// An input has a plane for each of its residues, and then one of magnitudes: its entries' shares of their line's
// norm, times the gain, rounded down. The product of two such planes is a lower bound of |A| * |B|.
template <class In>
inline constexpr int modular_planes = residue_count<In> + 1;

// A typical entry then comes to 32, and no sum to more than the gain's square, which is below 2^31.
inline double magnitude_gain(int k) { return min(32 * std::sqrt(static_cast<double>(k)), 46000.0); }

struct IntegerScale {
  int exponent;  // the line is its integers times 2 to this power
  // A sum is accurate if that of its magnitudes is at least its two lines' thresholds. 0 for a line that was not
  // rounded, minus infinity for a line of zeros, and infinity for one with Inf or NaN.
  float threshold;
};

template <class In>
using ResidueJob = PlanesJob<In, uint8_t, IntegerScale>;

// The residues of C wait in scratch memory as the tensor cores left them: a patch of C is two halves, each with 8
// bytes for each lane of a warp.
template <int Residues>
struct ResiduePatches {
  static constexpr int rows = 16;
  static constexpr int cols = 32;
  static constexpr int across_tile = guard_cols / cols;
  static constexpr int per_tile = guard_rows / rows * across_tile;
  static constexpr int64_t tile_bytes = int64_t{guard_rows} * guard_cols * Residues;

  uint32_t* words;

  // `tile` is an index of Verdicts.
  [[nodiscard]] TILEGEMM_DEVICE uint32_t* at(int64_t tile, int patch, int residue, int half, int lane) const {
    return words + ((((tile * per_tile + patch) * Residues + residue) * 2 + half) * warp_size + lane) * 2;
  }
};

}  // namespace tilegemm::detail
