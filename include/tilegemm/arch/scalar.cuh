// Operations on single numbers.
#pragma once

#include <cmath>

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

// Fused whatever the compiler's flags say.
TILEGEMM_DEVICE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
TILEGEMM_DEVICE double multiply_add(double a, double b, double c) { return fma(a, b, c); }

// In two steps that go the same way, so that neither overflows or underflows unless the result does. Exponents below
// -252 count as that.
TILEGEMM_DEVICE float times_power_of_two(float x, int exponent) {
  const auto power = [](int e) { return same_bits<float>(static_cast<uint32_t>(e + 127) << 23U); };
  exponent = most(exponent, -252);
  return x * power(exponent >> 1) * power(exponent - (exponent >> 1));
}

// The lowest `count` bits, for any count.
TILEGEMM_DEVICE uint32_t low_bits(int count) {
#ifdef __CUDACC__
  return __funnelshift_lc(~0U, 0, most(count, 0));
#else
  return static_cast<uint32_t>((uint64_t{1} << clamped(count, 0, 32)) - 1);
#endif
}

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

TILEGEMM_DEVICE int lowest_set_bit(uint64_t bits) { return __ffsll(static_cast<long long>(bits)) - 1; }
TILEGEMM_DEVICE int highest_set_bit(uint32_t bits) { return 31 - __clz(static_cast<int>(bits)); }

TILEGEMM_DEVICE void atomic_add(uint32_t* counter, uint32_t x) { atomicAdd(counter, x); }
TILEGEMM_DEVICE void atomic_max(uint32_t* peak, uint32_t x) { atomicMax(peak, x); }

TILEGEMM_DEVICE uint32_t warp_max(uint32_t x) {
  TILEGEMM_UNROLL
  for (int distance = warp_size / 2; distance > 0; distance /= 2) x = most(x, __shfl_xor_sync(~0U, x, distance));
  return x;
}

#endif

}  // namespace tilegemm::detail::arch
