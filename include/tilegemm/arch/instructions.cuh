// The table of matrix instructions: which one multiplies each element type under each kind of math.
#pragma once

#include "tilegemm/arch/complex_mma.cuh"
#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/core/element_type.hpp"
#include "tilegemm/core/math.hpp"

namespace tilegemm::detail::arch {

template <class MmaType, class WgmmaType = void>
struct InstructionRow {
  using Mma = MmaType;
  using Wgmma = WgmmaType;
};

// A type that has no row is a compile error.
template <class T, Math M>
struct Instructions;

// clang-format off
template <> struct Instructions<double,        Math::native> : InstructionRow<MmaF64<8>> {};
template <> struct Instructions<float,         Math::native> : InstructionRow<MmaF64<4>> {};
template <> struct Instructions<float,         Math::tf32>   : InstructionRow<MmaTf32, WgmmaTf32> {};
template <> struct Instructions<__half,        Math::native> : InstructionRow<MmaF16,  WgmmaF16> {};
template <> struct Instructions<__nv_bfloat16, Math::native> : InstructionRow<MmaBf16, WgmmaBf16> {};
template <class Real> struct Instructions<Complex<Real>, Math::native> : InstructionRow<ComplexMma<MmaF64<4>>> {};
// clang-format on

template <class T, Math M>
using MmaFor = typename Instructions<T, M>::Mma;

// The wgmma instruction for such inputs, or void if there is none.
template <class T, Math M>
using WgmmaFor = typename Instructions<T, M>::Wgmma;

struct MmaFacts {
  Target needs;
  Throughput throughput;
  int k;
  int words;
  int sum_bytes;
};

template <class Mma>
inline constexpr MmaFacts facts_of_mma{Mma::needs, Mma::throughput, Mma::k, Mma::words, bytes_of<typename Mma::Sum>};

// The same table for host code, which has the types as values.
constexpr MmaFacts mma_for(ElementType type, Math math) {
  constexpr Math native = Math::native;
  if (is_complex(type)) return facts_of_mma<MmaFor<Complex<double>, native>>;
  if (type == ElementType::f64) return facts_of_mma<MmaFor<double, native>>;
  if (type == ElementType::f32)
    return math == Math::tf32 ? facts_of_mma<MmaFor<float, Math::tf32>> : facts_of_mma<MmaFor<float, native>>;
  return type == ElementType::bf16 ? facts_of_mma<MmaFor<__nv_bfloat16, native>> : facts_of_mma<MmaFor<__half, native>>;
}

}  // namespace tilegemm::detail::arch
