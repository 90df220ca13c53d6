// Function qualifiers and the integer helpers that host and device code share.
#pragma once

// Unlike #error, a missing header stops every compiler at once.
#if __cplusplus < 202002L
#include <tilegemm needs C++20: compile with -std=c++20>
#endif

#include <cstddef>
#include <cstdint>

#include "tilegemm/core/version.hpp"

// Under a host compiler, device functions are ordinary ones: that is how the simulator runs the kernels' source.
#ifdef __CUDACC__
#define TILEGEMM_HOST_DEVICE __host__ __device__ __forceinline__
#define TILEGEMM_DEVICE __device__ __forceinline__
#else
#define TILEGEMM_HOST_DEVICE inline
#define TILEGEMM_DEVICE inline
#endif

#ifdef __CUDA_ARCH__
#define TILEGEMM_PRAGMA(text) _Pragma(#text)
#else
#define TILEGEMM_PRAGMA(text)
#endif
#define TILEGEMM_UNROLL TILEGEMM_PRAGMA(unroll)
#define TILEGEMM_NO_UNROLL TILEGEMM_PRAGMA(unroll 1)

// For host code that many templates call, so that it is compiled once in a file, and quickly.
#ifndef TILEGEMM_OUTLINE
#define TILEGEMM_OUTLINE __attribute__((noinline, cold))
#endif

namespace tilegemm::detail {

using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;
using std::uintptr_t;

// The standard library's versions cannot be called from device code without an extra compiler flag.
template <class T>
TILEGEMM_HOST_DEVICE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr void swap_values(T& a, T& b) {
  const T old_a = a;
  a = b;
  b = old_a;
}

// For x >= 0. Cannot overflow.
template <class T>
TILEGEMM_HOST_DEVICE constexpr T ceil_div(T x, T divisor) {
  return x == 0 ? 0 : (x - 1) / divisor + 1;
}

// x / divisor, for x >= 0 and a quotient below 2^31. A 64-bit division is a subroutine on the GPU, and with -rdc=true
// any call makes a kernel's wgmma instructions wait for each other.
TILEGEMM_HOST_DEVICE constexpr int small_quotient(int64_t x, int64_t divisor) {
  if ((x | divisor) >> 32 == 0) return static_cast<int>(static_cast<uint32_t>(x) / static_cast<uint32_t>(divisor));
  int quotient = 0;
  TILEGEMM_NO_UNROLL
  for (int bit = 30; bit >= 0; --bit) {
    if (x >> bit < divisor) continue;
    x -= divisor << bit;
    quotient += 1 << bit;
  }
  return quotient;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T round_up(T x, T multiple) {
  return ceil_div(x, multiple) * multiple;
}

TILEGEMM_HOST_DEVICE constexpr int gcd(int a, int b) {
  while (b != 0) {
    a %= b;
    swap_values(a, b);
  }
  return a;
}

constexpr int largest_divisor(int x, int limit) {
  while (x % limit != 0) --limit;
  return limit;
}

template <class T>
inline constexpr int bytes_of = static_cast<int>(sizeof(T));

// The widest load or store of one thread.
inline constexpr int vector_bytes = 16;
inline constexpr int warp_size = 32;

}  // namespace tilegemm::detail
