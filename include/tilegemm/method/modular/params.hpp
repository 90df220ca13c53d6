// What the host and this method's kernels agree on.
#pragma once

#include "tilegemm/method/modular/scale.hpp"
#include "tilegemm/tile/plane_product.hpp"

namespace tilegemm::detail {

inline constexpr PlaneProduct residue_product{Family::modular_wgmma, Family::modular_mma, ElementType::s8, 1, 128, 1};

// A sum of squares that neither overflows nor underflows.
struct ScaledSquares {
  // The biased exponent that the entries are divided by: their largest, but both it and its inverse are normal.
  int top = 1;
  double sum = 0;  // Inf or NaN if an entry was

  static TILEGEMM_DEVICE double power_of_two(int exponent) {
    return arch::bit_cast<double>(static_cast<uint64_t>(max(exponent + 1023, 0)) << 52U);
  }

  template <int N>
  static TILEGEMM_DEVICE ScaledSquares of(const Array<double, N>& values) {
    uint32_t peak = 0;
    TILEGEMM_UNROLL
    for (int i = 0; i < N; ++i)
      peak = max(peak, static_cast<uint32_t>(arch::bit_cast<uint64_t>(values[i]) >> 32U) << 1U);
    ScaledSquares squares{clamp(static_cast<int>(peak >> 21U), 1, 2045)};
    const double factor = power_of_two(1023 - squares.top);
    TILEGEMM_UNROLL
    for (int i = 0; i < N; ++i) squares.sum = fma(values[i] * factor, values[i] * factor, squares.sum);
    return squares;
  }

  TILEGEMM_DEVICE void add(ScaledSquares other) {
    if (other.top > top) swap_values(*this, other);
    sum = fma(other.sum, power_of_two(2 * (other.top - top)), sum);
  }
};

// What a block that makes residues keeps of its lines in shared memory.
struct ResidueBundle {
  static constexpr int threads = 512;
  static constexpr int warps = threads / warp_size;
  static constexpr int width = 8;            // a thread's neighbours along k
  static constexpr int crosswise_lines = 8;  // in a bundle whose lines lie across memory

  ScaledSquares squares[warps][crosswise_lines];
  bool rounded[warps];
  IntegerScale* usual_scales[warps];  // null for a line of zeros, or with Inf or NaN
};

template <class In>
struct BundledResidueJob : ResidueJob<In> {
  int line_warps;  // that share a line, or a bundle of crosswise ones
  int bundle_lines;
  int64_t bundles;
};

template <class In>
struct ResidueParams {
  BundledResidueJob<In> jobs[2];
  Tally* tally;  // to clear, if there is one
  double gain;
  ResidueWeights<In> weights[modulus_count<In>];
};

template <int Residues>
struct ModularParams {
  Guard<IntegerScale> guard;
  ResiduePatches<Residues> patches;
  Modulus moduli[Residues + 1];
};

}  // namespace tilegemm::detail
