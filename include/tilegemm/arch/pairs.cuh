// Arithmetic on two 16-bit numbers in a word, and what else decoding weights takes.
#pragma once

#include <cmath>

#include "tilegemm/arch/memory.cuh"

namespace tilegemm::detail::arch {

template <class T>
using PairOf = decltype(ElementTraits<T>::from_scalars(0, 0));

#ifdef __CUDACC__

// These work on both halves of a word, and round once.
template <class Pair>
TILEGEMM_DEVICE Pair add_pairs(const Pair& x, const Pair& y) {
  return __hadd2_rn(x, y);
}

template <class Pair>
TILEGEMM_DEVICE Pair multiply_pairs(const Pair& x, const Pair& y) {
  return __hmul2_rn(x, y);
}

template <class Pair>
TILEGEMM_DEVICE Pair multiply_add_pairs(const Pair& x, const Pair& y, const Pair& z) {
#if __CUDA_ARCH__ < 800
  // Turing has no kernel that does this in bfloat16.
  if constexpr (std::is_same_v<Pair, __nv_bfloat162>)
    __builtin_unreachable();
  else
#endif
    return __hfma2(x, y, z);
}

// All ones in each half where |x| < |y|.
TILEGEMM_DEVICE uint32_t where_smaller(const __half2& x, const __half2& y) {
  return __hlt2_mask(__habs2(x), __habs2(y));
}

// (x & mask) ^ bits. The compiler would take two instructions for two constants.
TILEGEMM_DEVICE uint32_t mask_and_flip(uint32_t x, uint32_t mask, uint32_t bits) {
  asm("lop3.b32 %0, %0, %1, %2, 0x6A;" : "+r"(x) : "r"(mask), "r"(bits));
  return x;
}

// Each digit of `picks` names a byte of x, or from 4 on of y.
TILEGEMM_DEVICE uint32_t permute_bytes(uint32_t x, uint32_t y, uint32_t picks) { return __byte_perm(x, y, picks); }

// The same, but a pick of 8 or more gives the sign of that byte less 8, in all its bits.
TILEGEMM_DEVICE uint32_t pick_bytes_or_signs(uint32_t x, uint32_t y, uint32_t picks) {
  uint32_t word = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(x), "r"(y), "r"(picks));
  return word;
}

// Loads at most 4 bytes. The compiler cannot tell where a pointer from a pointer array leads, and would use a slower
// load.
template <class T>
TILEGEMM_DEVICE T load_global(const T* global) {
  uint32_t word = 0;
  asm volatile("ld.global.u%2 %0, [%1];" : "=r"(word) : "l"(global), "n"(8 * sizeof(T)));
  return bit_cast<T>(static_cast<Word<sizeof(T)>>(word));
}

// Loads 16 bytes that no thread of the block will read again.
TILEGEMM_DEVICE Array<uint32_t, 4> load_past_l1(const void* global) {
  Array<uint32_t, 4> words;
  asm volatile("ld.global.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "l"(global));
  return words;
}

#else

template <class Pair>
Pair multiply_add_pairs(const Pair& x, const Pair& y, const Pair& z) {
  const auto of = [](auto a, auto b, auto c) {
    return static_cast<float>(convert<double>(a) * convert<double>(b) + convert<double>(c));
  };
  return ElementTraits<decltype(x.x)>::from_scalars(of(x.x, y.x, z.x), of(x.y, y.y, z.y));
}

template <class Pair>
Pair add_pairs(const Pair& x, const Pair& y) {
  return multiply_add_pairs(x, ElementTraits<decltype(x.x)>::from_scalars(1, 1), y);
}

template <class Pair>
Pair multiply_pairs(const Pair& x, const Pair& y) {
  return multiply_add_pairs(x, y, ElementTraits<decltype(x.x)>::from_scalars(-0.0F, -0.0F));
}

inline uint32_t where_smaller(const __half2& x, const __half2& y) {
  const auto of = [](__half a, __half b) {
    return std::abs(convert<float>(a)) < std::abs(convert<float>(b)) ? 0xFFFFU : 0;
  };
  return of(x.x, y.x) | of(x.y, y.y) << 16U;
}

inline uint32_t mask_and_flip(uint32_t x, uint32_t mask, uint32_t bits) { return (x & mask) ^ bits; }

inline uint32_t permute_bytes(uint32_t x, uint32_t y, uint32_t picks) {
  uint32_t word = 0;
  for (unsigned i = 0; i < 4; ++i)
    word |= static_cast<uint32_t>((uint64_t{y} << 32U | x) >> (picks >> 4 * i & 7) * 8 & 255) << 8 * i;
  return word;
}

inline uint32_t pick_bytes_or_signs(uint32_t x, uint32_t y, uint32_t picks) {
  uint32_t word = permute_bytes(x, y, picks);
  for (unsigned i = 0; i < 4; ++i) {
    if ((picks >> 4 * i & 8U) != 0) word = (word & ~(255U << 8 * i)) | (word >> (8 * i + 7) & 1U) * 255U << 8 * i;
  }
  return word;
}

template <class T>
T load_global(const T* global) {
  return *global;
}

inline Array<uint32_t, 4> load_past_l1(const void* global) {
  return load_array<4>(static_cast<const uint32_t*>(global));
}

#endif

}  // namespace tilegemm::detail::arch
