// Vector loads and stores, and asynchronous copies from global to shared memory.
#pragma once

#include <vector_types.h>

#include <cstring>

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/element.hpp"

namespace tilegemm::detail::arch {

template <int Bytes>
using Word = std::conditional_t<
    Bytes == 16, uint4,
    std::conditional_t<Bytes == 8, uint2,
                       std::conditional_t<Bytes == 4, uint32_t, std::conditional_t<Bytes == 2, uint16_t, uint8_t>>>>;

// An array of N elements moves in words of this size, and must be aligned to it.
template <class T, int N>
inline constexpr int word_bytes = gcd(N * bytes_of<T>, vector_bytes);

template <class To, class From>
TILEGEMM_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

inline constexpr int line_bytes = 128;

// What an unwanted copy does to its target.
enum class Otherwise { zero, skip };

#ifdef __CUDACC__

template <int Bytes>
TILEGEMM_DEVICE Word<Bytes> load_word(const void* from) {
  return *static_cast<const Word<Bytes>*>(from);
}

template <int Bytes, bool Streaming>
TILEGEMM_DEVICE void store_word(void* to, Word<Bytes> word) {
  if constexpr (Streaming && Bytes == 16) {
    asm volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(word.x), "r"(word.y), "r"(word.z),
                 "r"(word.w)
                 : "memory");
  } else if constexpr (Streaming && Bytes == 8) {
    asm volatile("st.global.cs.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(word.x), "r"(word.y) : "memory");
  } else {
    *static_cast<Word<Bytes>*>(to) = word;
  }
}

// Under a plain condition the compiler would also branch around the word's arithmetic.
template <class W>
TILEGEMM_DEVICE void store_word_if(bool wanted, void* global, W word) {
#define TILEGEMM_STORE_IF(text, ...)                                                                              \
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p st.global." text ";}" ::"r"(wanted ? 1 : 0), "l"(global), \
               __VA_ARGS__                                                                                        \
               : "memory")
  if constexpr (sizeof(W) == 2) {
    TILEGEMM_STORE_IF("b16 [%1], %2", "h"(word));
  } else if constexpr (sizeof(W) == 4) {
    TILEGEMM_STORE_IF("b32 [%1], %2", "r"(word));
  } else {
    static_assert(sizeof(W) == 8);
    TILEGEMM_STORE_IF("v2.b32 [%1], {%2, %3}", "r"(word.x), "r"(word.y));
  }
#undef TILEGEMM_STORE_IF
}

TILEGEMM_DEVICE Array<float, 4> load_for_last_time(const float* global) {
  Array<float, 4> values;
  asm volatile("ld.global.cs.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
               : "l"(global));
  return values;
}

// Loads 8 bytes that another running block may write. They move as one, and past L1.
template <class T>
TILEGEMM_DEVICE T load_relaxed(const T* global) {
  uint64_t word = 0;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(global) : "memory");
  return bit_cast<T>(word);
}

template <class T>
TILEGEMM_DEVICE void store_relaxed(T* global, const T& value) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(global), "l"(bit_cast<uint64_t>(value)) : "memory");
}

TILEGEMM_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

TILEGEMM_DEVICE bool is_shared(const void* pointer) { return __isShared(pointer) != 0; }

TILEGEMM_DEVICE bool is_aligned_in_shared(const void* pointer, int bytes) {
  return is_shared(pointer) && shared_address(pointer) % bytes == 0;
}

TILEGEMM_DEVICE uint32_t dynamic_shared_bytes() {
  uint32_t bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

TILEGEMM_DEVICE void* shared_pointer(uint32_t address) { return __cvta_shared_to_generic(address); }

// Copies Bytes if `wanted`, and otherwise leaves `global` unread. The copy may be in flight until wait_for_copies.
template <int Bytes, Otherwise Else>
TILEGEMM_DEVICE void copy_if(bool wanted, void* shared, const void* global) {
#define TILEGEMM_COPY(cache)                                                                                    \
  if constexpr (Else == Otherwise::zero) {                                                                      \
    asm volatile("cp.async." cache ".shared.global.L2::128B [%0], [%1], %2, %3;" ::"r"(shared_address(shared)), \
                 "l"(global), "n"(Bytes), "r"(wanted ? Bytes : 0));                                             \
  } else {                                                                                                      \
    asm volatile("{.reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async." cache                                      \
                 ".shared.global.L2::128B [%0], [%1], %2;}" ::"r"(shared_address(shared)),                      \
                 "l"(global), "n"(Bytes), "r"(wanted ? 1 : 0));                                                 \
  }
  if constexpr (compiled_for.sm >= 80 && Bytes == 16) {
    TILEGEMM_COPY("cg")
  } else if constexpr (compiled_for.sm >= 80 && Bytes >= 4) {
    TILEGEMM_COPY("ca")
  } else {
    const Word<Bytes> word = wanted ? __ldg(static_cast<const Word<Bytes>*>(global)) : Word<Bytes>{};
    if (wanted || Else == Otherwise::zero) *static_cast<Word<Bytes>*>(shared) = word;
  }
#undef TILEGEMM_COPY
}

TILEGEMM_DEVICE void prefetch_line(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

// Brings one 32-byte sector into L1. The prefetch instruction stops at L2, so this is a load that cannot be optimised
// away.
TILEGEMM_DEVICE void prefetch_to_l1(const void* global) {
  asm volatile("{.reg .b16 unused; ld.relaxed.cta.global.u8 unused, [%0];}" ::"l"(global));
}

// Ends a group of copies.
TILEGEMM_DEVICE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most InFlight of this thread's groups are unfinished.
template <int InFlight>
TILEGEMM_DEVICE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(InFlight) : "memory");
#endif
}

#else

template <int Bytes>
Word<Bytes> load_word(const void* from);
template <int Bytes, bool Streaming>
void store_word(void* to, Word<Bytes> word);
template <int Bytes, Otherwise Else>
void copy_if(bool wanted, void* shared, const void* global);
template <class T>
T load_relaxed(const T* global);
template <class T>
void store_relaxed(T* global, const T& value);
inline uint32_t shared_address(const void* pointer);
inline void* shared_pointer(uint32_t address);
inline bool is_shared(const void* pointer);
template <class = void>
bool is_aligned_in_shared(const void* pointer, int bytes) {
  return is_shared(pointer) && shared_address(pointer) % bytes == 0;
}
template <class T>
Array<T, 4> load_for_last_time(const T* global) {
  return bit_cast<Array<T, 4>>(load_word<vector_bytes>(global));
}
template <class W>
void store_word_if(bool wanted, void* global, W word) {
  if (wanted) store_word<sizeof(W), false>(global, word);
}
inline void prefetch_line(const void* /*global*/) {}
inline void prefetch_to_l1(const void* /*global*/) {}
inline void commit_copies();
template <int InFlight>
void wait_for_copies();

#endif

// nvcc keeps pointers to shared memory in 32 bits. NVRTC keeps them in 64, which costs registers in a main loop.
// Narrower elements are read by ldmatrix, and those loops need fewer registers as they are.
template <class T>
TILEGEMM_DEVICE T* offset_in_shared(T* pointer, int count) {
#ifdef __CUDACC_RTC__
  if (sizeof(T) >= 4) return static_cast<T*>(__cvta_shared_to_generic(shared_address(pointer) + count * bytes_of<T>));
#endif
  return pointer + count;
}

template <int N, class T>
TILEGEMM_DEVICE Array<T, N> load_array(const T* from) {
  constexpr int bytes = word_bytes<T, N>;
  constexpr int count = N * bytes_of<T> / bytes;
  Array<Word<bytes>, count> words;
  TILEGEMM_UNROLL
  for (int i = 0; i < count; ++i) words[i] = load_word<bytes>(from + i * (N / count));
  return bit_cast<Array<T, N>>(words);
}

// The 16 bytes that follow the first `skipped`, an even number below 16.
TILEGEMM_DEVICE Array<uint32_t, 4> vector_after(Array<uint32_t, 8> words, unsigned skipped) {
  TILEGEMM_UNROLL
  for (int i = 0; i < 6; ++i) words[i] = (skipped & 8U) != 0 ? words[i + 2] : words[i];
  TILEGEMM_UNROLL
  for (int i = 0; i < 5; ++i) words[i] = (skipped & 4U) != 0 ? words[i + 1] : words[i];
  Array<uint32_t, 4> vector;
  TILEGEMM_UNROLL
  for (int i = 0; i < 4; ++i)
    vector[i] = static_cast<uint32_t>((uint64_t{words[i + 1]} << 32U | words[i]) >> (skipped & 2U) * 8);
  return vector;
}

// A streaming store tells the caches that the data will not be read soon.
template <bool Streaming = false, class T, int N>
TILEGEMM_DEVICE void store_array(T* to, const Array<T, N>& values) {
  constexpr int bytes = word_bytes<T, N>;
  constexpr int count = N * bytes_of<T> / bytes;
  const auto words = bit_cast<Array<Word<bytes>, count>>(values);
  TILEGEMM_UNROLL
  for (int i = 0; i < count; ++i) store_word<bytes, Streaming>(to + i * (N / count), words[i]);
}

}  // namespace tilegemm::detail::arch
