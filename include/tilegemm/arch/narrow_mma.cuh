// The warp-wide instruction for 8-bit elements. It is the 16-bit one with a pair of bytes for an element.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/core/codes.hpp"

namespace tilegemm::detail::arch {

template <class A, class B>
struct BytePair {
  uint16_t bytes;
};

// A word's bytes 1 and 3, as halves.
template <class T>
TILEGEMM_DEVICE uint32_t widen_odd_bytes(uint32_t word) {
  if constexpr (std::is_same_v<T, __nv_fp8_e5m2>) return word & 0xFF00FF00U;
  const uint32_t size = word & 0x7F007F00U;
  const uint32_t nans = (size + 0x01000100U) & 0x80008000U;
  const auto small = bit_cast<__half2>((word & 0x80008000U) | (size | nans) >> 1U);
  return bit_cast<uint32_t>(__hmul2(small, __float2half2_rn(256)));
}

// Calls body(text) with the PTX names of two FP8 types.
#define TILEGEMM_WITH_FP8_NAMES(A, B, body)                                             \
  if constexpr (std::is_same_v<A, __nv_fp8_e4m3> && std::is_same_v<B, __nv_fp8_e4m3>) { \
    body("e4m3.e4m3");                                                                  \
  } else if constexpr (std::is_same_v<A, __nv_fp8_e4m3>) {                              \
    body("e4m3.e5m2");                                                                  \
  } else if constexpr (std::is_same_v<B, __nv_fp8_e4m3>) {                              \
    body("e5m2.e4m3");                                                                  \
  } else {                                                                              \
    body("e5m2.e5m2");                                                                  \
  }

template <class T>
using ByteSum = std::conditional_t<std::is_same_v<T, std::int8_t>, uint32_t, float>;

TILEGEMM_DEVICE float as_float(float sum) { return sum; }
TILEGEMM_DEVICE float as_float(uint32_t sum) { return static_cast<float>(static_cast<int>(sum)); }

template <class TA, class TB>
struct MmaBytes : MmaShape<uint32_t, ByteSum<TA>, 16, 2> {
  using ElementA = TA;
  using ElementB = TB;

#ifdef __CUDACC__
  static TILEGEMM_DEVICE void multiply_add(Array<uint32_t, 4>& sums, const Array<uint32_t, 4>& a,
                                           const Array<uint32_t, 2>& b) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
          : "r"(a[i]), "r"(b[i / 2]));
    }
#endif
  }

  static TILEGEMM_DEVICE void multiply_add(Array<float, 4>& sums, const Array<uint32_t, 4>& a,
                                           const Array<uint32_t, 2>& b) {
#if __CUDA_ARCH__ >= 890
#define TILEGEMM_FP8_MMA(types) TILEGEMM_MMA("m16n8k32.row.col.f32." types ".f32")
    TILEGEMM_WITH_FP8_NAMES(TA, TB, TILEGEMM_FP8_MMA)
#undef TILEGEMM_FP8_MMA
#else
    // The order along k is free, so long as A and B agree.
    TILEGEMM_UNROLL
    for (unsigned shift = 0; shift <= 8; shift += 8) {
      const auto of_a = [&](int i) { return widen_odd_bytes<TA>(a[i] << shift); };
      const auto of_b = [&](int i) { return widen_odd_bytes<TB>(b[i] << shift); };
      MmaF16::multiply_add(sums, {{ of_a(0), of_a(1), of_a(2), of_a(3) }}, {{ of_b(0), of_b(1) }});
    }
#endif
  }
#endif
};

// Atomically keeps whichever has the larger bits, as an unsigned number.
template <class T>
TILEGEMM_DEVICE void raise_bits(T* global, T value) {
  const auto bits = bit_cast<Word<sizeof(T)>>(value);
  auto* const word = reinterpret_cast<Word<sizeof(T)>*>(global);
  if (*static_cast<volatile Word<sizeof(T)>*>(word) >= bits) return;
#ifdef __CUDA_ARCH__
  // No atomic operation is narrower than a word, and the rest of this one is written back as it is.
  const auto shift = static_cast<unsigned>(reinterpret_cast<uintptr_t>(global) % 4 * 8);
  auto* const outer = reinterpret_cast<uint32_t*>(reinterpret_cast<char*>(global) - shift / 8);
  if constexpr (sizeof(T) == 4) {
    atomicMax(outer, bits);
  } else {
    const uint32_t mask = ((1U << 8 * sizeof(T)) - 1) << shift;
    const uint32_t wanted = uint32_t{bits} << shift;
    for (uint32_t old = 0, seen = 0; (old & mask) < wanted; old = seen) {
      seen = atomicCAS(outer, old, (old & ~mask) | wanted);
      if (seen == old) break;
    }
  }
#else
  *global = value;
#endif
}

template <class A, class B, Math M>
struct Instructions<BytePair<A, B>, M> : InstructionRow<MmaBytes<A, B>> {};

}  // namespace tilegemm::detail::arch
