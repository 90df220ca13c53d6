// Operations on single numbers.
#pragma once

#include <cmath>

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

// Fused whatever the compiler's flags say.
TILEGEMM_DEVICE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
TILEGEMM_DEVICE double multiply_add(double a, double b, double c) { return fma(a, b, c); }

template <class Real>
TILEGEMM_DEVICE Complex<Real> multiply_add(Complex<Real> a, Complex<Real> b, Complex<Real> c) {
  return {multiply_add(-a.im, b.im, multiply_add(a.re, b.re, c.re)),
          multiply_add(a.im, b.re, multiply_add(a.re, b.im, c.im))};
}

template <class T>
TILEGEMM_DEVICE bool is_finite(T x) {
  if constexpr (IsComplex<T>) {
    return is_finite(x.re) && is_finite(x.im);
  } else {
    return std::fabs(x) < INFINITY;
  }
}

// Selects between two values, and not between their addresses, which would move an array of registers to memory.
template <class T>
TILEGEMM_DEVICE T select(bool takes_first, T first, T second) {
  return takes_first ? first : second;
}

// A complex number is NaN here only if both parts are.
template <class T>
TILEGEMM_DEVICE bool is_nan(T x) {
  if constexpr (IsComplex<T>) {
    return is_nan(x.re) && is_nan(x.im);
  } else {
    return std::isnan(x);
  }
}

// A power of two as two nearly equal factors, so that scaling by one after the other neither overflows nor underflows
// unless the result does.
struct PowerOfTwo {
  float first;
  float second;

  // Takes exponents from -252 to 254.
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

// Unlike fmaxf, this gives NaN if either number is NaN.
TILEGEMM_DEVICE float max_or_nan(float x, float y) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

TILEGEMM_DEVICE float min_or_nan(float x, float y) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

// Both numbers must be at least 0.
TILEGEMM_DEVICE float add_rounding_up(float x, float y) { return __fadd_ru(x, y); }

TILEGEMM_DEVICE float reciprocal_root(float x) { return rsqrtf(x); }

// Multiplies both halves of a word.
TILEGEMM_DEVICE uint32_t scale_halves(uint32_t pair, float factor) {
  return bit_cast<uint32_t>(__hmul2(bit_cast<__half2>(pair), __float2half2_rn(factor)));
}

// The lesser and the greater magnitude in each half of the words. The greater is NaN if either is.
TILEGEMM_DEVICE uint32_t least_halves(uint32_t x, uint32_t y) {
  return bit_cast<uint32_t>(__hmin2(__habs2(bit_cast<__half2>(x)), __habs2(bit_cast<__half2>(y))));
}

TILEGEMM_DEVICE uint32_t greatest_halves(uint32_t x, uint32_t y) {
  return bit_cast<uint32_t>(__hmax2_nan(__habs2(bit_cast<__half2>(x)), __habs2(bit_cast<__half2>(y))));
}

// Rounds towards zero. Unlike a cast, it is defined for every x.
template <class Integer>
TILEGEMM_DEVICE Integer saturated(double x) {
  if constexpr (std::is_same_v<Integer, uint32_t>) {
    return __double2uint_rz(x);
  } else {
    return __double2ll_rz(x);
  }
}

TILEGEMM_DEVICE uint32_t multiply_high(uint32_t x, uint32_t y) { return __umulhi(x, y); }

// Adds the products of the four pairs of unsigned bytes to `sum`.
TILEGEMM_DEVICE uint32_t dot_bytes(uint32_t x, uint32_t y, uint32_t sum) { return __dp4a(x, y, sum); }

TILEGEMM_DEVICE uint32_t byte_of(uint32_t word, int index) { return __byte_perm(word, 0, 0x4440 + index); }

// The low bytes of four words.
TILEGEMM_DEVICE uint32_t pack_bytes(const uint32_t* words) {
  return __byte_perm(__byte_perm(words[0], words[1], 0x40), __byte_perm(words[2], words[3], 0x40), 0x5410);
}

TILEGEMM_DEVICE int lowest_set_bit(uint64_t bits) { return __ffsll(static_cast<long long>(bits)) - 1; }
TILEGEMM_DEVICE int count_set_bits(uint64_t bits) { return __popcll(bits); }
TILEGEMM_DEVICE int highest_set_bit(uint32_t bits) { return 31 - __clz(static_cast<int>(bits)); }

// Returns the old value.
template <class T>
TILEGEMM_DEVICE T atomic_add(T* counter, T x) {
  return atomicAdd(counter, x);
}

TILEGEMM_DEVICE void atomic_store(int* word, int x) { atomicExch(word, x); }

TILEGEMM_DEVICE void atomic_max(uint32_t* peak, uint32_t x) { atomicMax(peak, x); }

TILEGEMM_DEVICE uint32_t warp_max(uint32_t x) {
  asm volatile("redux.sync.max.u32 %0, %0, 0xFFFFFFFF;" : "+r"(x));
  return x;
}

TILEGEMM_DEVICE bool any_in_warp(bool vote) { return __any_sync(~0U, static_cast<int>(vote)) != 0; }
TILEGEMM_DEVICE uint32_t from_lane(uint32_t x, int lane) { return __shfl_sync(~0U, x, lane); }

// Tells the compiler that x is the same in every lane. What follows from it can then live in the warp's uniform
// registers, where wgmma needs its descriptors.
TILEGEMM_DEVICE int uniform(int x) { return __shfl_sync(~0U, x, 0); }

// A butterfly shuffle: returns the x of the lane whose number differs in the bits of `distance`.
template <class T>
TILEGEMM_DEVICE T swap_lanes(T x, int distance) {
  return __shfl_xor_sync(~0U, x, distance);
}

// A shuffle: returns the x of one lane in this lane's group of Lanes.
template <int Lanes>
TILEGEMM_DEVICE float from_neighbour(float x, int lane) {
  return __shfl_sync(~0U, x, lane, Lanes);
}

#else

template <class T>
T atomic_add(T* counter, T x);

inline void atomic_store(int* word, int x) { *word = x; }
inline void atomic_max(uint32_t* peak, uint32_t x) { *peak = max(*peak, x); }
inline uint32_t warp_max(uint32_t x);
inline bool any_in_warp(bool vote);
inline uint32_t from_lane(uint32_t x, int lane);
inline int uniform(int x);

template <class T>
T swap_lanes(T x, int distance);

template <int Lanes>
float from_neighbour(float x, int lane);

inline float max_or_nan(float x, float y) { return std::isnan(x) || x > y ? x : y; }

inline float reciprocal_root(float x) { return 1 / std::sqrt(x); }

inline uint32_t scale_halves(uint32_t pair, float factor) {
  auto halves = bit_cast<Array<__half, 2> >(pair);
  for (__half& half : halves.values) half = convert<__half>(convert<float>(half) * factor);
  return bit_cast<uint32_t>(halves);
}

inline uint32_t least_halves(uint32_t x, uint32_t y) {
  return min(x & 0x7FFF0000U, y & 0x7FFF0000U) | min(x & 0x7FFFU, y & 0x7FFFU);
}

inline uint32_t greatest_halves(uint32_t x, uint32_t y) {
  return max(x & 0x7FFF0000U, y & 0x7FFF0000U) | max(x & 0x7FFFU, y & 0x7FFFU);
}

inline float add_rounding_up(float x, float y) {
  const float sum = x + y;
  return sum - max(x, y) < min(x, y) ? std::nextafter(sum, INFINITY) : sum;
}

template <class Integer>
Integer saturated(double x) {
  constexpr bool is_signed = std::is_signed_v<Integer>;
  if (std::isnan(x)) return is_signed ? static_cast<Integer>(INT64_MIN) : 0;
  if (x >= (is_signed ? 0x1p63 : 0x1p32)) return static_cast<Integer>(INT64_MAX);
  return static_cast<Integer>(max(x, is_signed ? -0x1p63 : 0));
}

inline uint32_t pack_bytes(const uint32_t* words) {
  return (words[0] & 0xFFU) | (words[1] & 0xFFU) << 8U | (words[2] & 0xFFU) << 16U | words[3] << 24U;
}

inline int lowest_set_bit(uint64_t bits) { return __builtin_ctzll(bits); }
inline int count_set_bits(uint64_t bits) { return __builtin_popcountll(bits); }
inline int highest_set_bit(uint32_t bits) { return 31 - __builtin_clz(bits); }

inline uint32_t multiply_high(uint32_t x, uint32_t y) { return static_cast<uint32_t>(uint64_t{x} * y >> 32U); }

inline uint32_t byte_of(uint32_t word, int index) { return word >> (8 * index) & 0xFFU; }

inline uint32_t dot_bytes(uint32_t x, uint32_t y, uint32_t sum) {
  for (unsigned shift = 0; shift < 32; shift += 8) sum += (x >> shift & 0xFFU) * (y >> shift & 0xFFU);
  return sum;
}

#endif

}  // namespace tilegemm::detail::arch
