// Operations on single numbers.
#pragma once

#include <cmath>

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

// Fused whatever the compiler's flags say.
TILEGEMM_DEVICE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
TILEGEMM_DEVICE double multiply_add(double a, double b, double c) { return fma(a, b, c); }

// A power of two as two nearly equal factors, so that scaling by one after the other neither overflows nor underflows
// unless the result does.
struct PowerOfTwo {
  float first;
  float second;

  // For exponents from -252 to 254.
  static TILEGEMM_DEVICE PowerOfTwo of(int exponent) {
    const auto power = [](int e) { return bit_cast<float>(static_cast<uint32_t>(e + 127) << 23U); };
    return {power(exponent >> 1), power(exponent - (exponent >> 1))};
  }

  TILEGEMM_DEVICE PowerOfTwo operator*(PowerOfTwo other) const { return {first * other.first, second * other.second}; }
  [[nodiscard]] TILEGEMM_DEVICE float scale(float x) const { return x * first * second; }
};

#ifdef __CUDACC__

// One instruction each, good to about 2^-22. Subnormals count as zero.
TILEGEMM_DEVICE float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

TILEGEMM_DEVICE float quick_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Adds the magnitudes of x and y, cut to bfloat16, to the two halves of `sums`.
TILEGEMM_DEVICE void add_magnitudes(uint32_t& sums, float x, float y) {
  const uint32_t pair = __byte_perm(__float_as_uint(x), __float_as_uint(y), 0x7632) & 0x7FFF7FFFU;
  asm("add.rn.bf16x2 %0, %0, %1;" : "+r"(sums) : "r"(pair));
}

TILEGEMM_DEVICE int lowest_set_bit(uint64_t bits) { return __ffsll(static_cast<long long>(bits)) - 1; }
TILEGEMM_DEVICE int highest_set_bit(uint32_t bits) { return 31 - __clz(static_cast<int>(bits)); }

// Returns the old value.
template <class T>
TILEGEMM_DEVICE T atomic_add(T* counter, T x) {
  return atomicAdd(counter, x);
}

TILEGEMM_DEVICE void atomic_max(uint32_t* peak, uint32_t x) { atomicMax(peak, x); }

TILEGEMM_DEVICE uint32_t warp_max(uint32_t x) {
  TILEGEMM_UNROLL
  for (int distance = warp_size / 2; distance > 0; distance /= 2) x = max(x, __shfl_xor_sync(~0U, x, distance));
  return x;
}

#else

template <class T>
T atomic_add(T* counter, T x);

#endif

}  // namespace tilegemm::detail::arch
