// Hopper's warpgroup-wide instruction for 8-bit elements, and for an A of 8 or 16 bits that is in registers.
#pragma once

#include "tilegemm/arch/narrow_mma.cuh"

namespace tilegemm::detail::arch {

// The shape of an 8-bit instruction whose finished sums have this type.
template <class SumType>
using WgmmaBytes = WgmmaShape<std::uint8_t, SumType>;

#ifdef __CUDACC__

#define TILEGEMM_BYTE_WGMMA(groups, constraint, shape, operands)                                                       \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" shape " {" TILEGEMM_GROUP_##groups(TILEGEMM_FIRST_8) "}, " operands \
                                                                                                        ";"            \
               : TILEGEMM_SUMS_##groups(constraint)                                                                    \
               : "l"(a), "l"(b), "n"(int{Accumulate}))

#define TILEGEMM_BYTE_WGMMAS(constraint, types, signs)                             \
  if constexpr (Count == 32) {                                                     \
    TILEGEMM_BYTE_WGMMA(1, constraint, "64k32." types, "%32, %33, %34" signs);     \
  } else if constexpr (Count == 64) {                                              \
    TILEGEMM_BYTE_WGMMA(2, constraint, "128k32." types, "%64, %65, %66" signs);    \
  } else {                                                                         \
    TILEGEMM_BYTE_WGMMA(4, constraint, "256k32." types, "%128, %129, %130" signs); \
  }
#define TILEGEMM_FP8_WGMMAS(types) TILEGEMM_BYTE_WGMMAS("+f", "f32." types, ", 1, 1")

// Starts sums = a * b, or += if Accumulate, on 64, 128 or 256 columns.
template <class A, class B, bool Accumulate, int Count>
TILEGEMM_DEVICE void multiply_bytes([[maybe_unused]] Array<ByteSum<A>, Count>& sums, [[maybe_unused]] uint64_t a,
                                    [[maybe_unused]] uint64_t b) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (std::is_same_v<A, std::int8_t>) {
    TILEGEMM_BYTE_WGMMAS("+r", "s32.s8.s8", "")
  } else {
    TILEGEMM_WITH_FP8_NAMES(A, B, TILEGEMM_FP8_WGMMAS)
  }
#endif
}

#define TILEGEMM_REGISTER_WGMMA(groups, eighths, width, types, operands)                      \
  if constexpr (N == (width)) {                                                               \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #width types                             \
                 " {" TILEGEMM_GROUP_##groups(TILEGEMM_FIRST_##eighths) "}, " operands ";"    \
                 : TILEGEMM_SUMS_##groups("+f")                                               \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int{Accumulate})); \
  }

#define TILEGEMM_REGISTER_WGMMAS(types, modifiers)                                     \
  TILEGEMM_REGISTER_WGMMA(1, 1, 8, types, "{%32, %33, %34, %35}, %36, %37" modifiers)  \
  TILEGEMM_REGISTER_WGMMA(1, 2, 16, types, "{%32, %33, %34, %35}, %36, %37" modifiers) \
  TILEGEMM_REGISTER_WGMMA(1, 4, 32, types, "{%32, %33, %34, %35}, %36, %37" modifiers) \
  TILEGEMM_REGISTER_WGMMA(1, 8, 64, types, "{%32, %33, %34, %35}, %36, %37" modifiers) \
  TILEGEMM_REGISTER_WGMMA(2, 4, 96, types, "{%64, %65, %66, %67}, %68, %69" modifiers) \
  TILEGEMM_REGISTER_WGMMA(2, 8, 128, types, "{%64, %65, %66, %67}, %68, %69" modifiers)

// Starts sums = a * b, or += if Accumulate, on N columns, 96 or a power of two up to 128. B has elements T, and A the
// same or beside FP8 e4m3. The warp's 16 rows of A must not change until it is over.
template <class T, int N, bool Accumulate, int Count>
TILEGEMM_DEVICE void multiply_registers([[maybe_unused]] Array<float, Count>& sums,
                                        [[maybe_unused]] const Array<uint32_t, 4>& a, [[maybe_unused]] uint64_t b) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (std::is_same_v<T, __half>) {
    TILEGEMM_REGISTER_WGMMAS("k16.f32.f16.f16", ", 1, 1, 0")
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    TILEGEMM_REGISTER_WGMMAS("k16.f32.bf16.bf16", ", 1, 1, 0")
  } else if constexpr (std::is_same_v<T, __nv_fp8_e4m3>) {
    TILEGEMM_REGISTER_WGMMAS("k32.f32.e4m3.e4m3", ", 1, 1")
  } else {
    TILEGEMM_REGISTER_WGMMAS("k32.f32.e4m3.e5m2", ", 1, 1")
  }
#endif
}

#else

// NOLINTBEGIN(readability-redundant-declaration): the simulator may have been included first
template <class A, class B, bool Accumulate, class Sum, int Count>
void multiply_bytes(Array<Sum, Count>& sums, uint64_t a, uint64_t b);
template <class T, int N, bool Accumulate, int Count>
void multiply_registers(Array<float, Count>& sums, const Array<uint32_t, 4>& a, uint64_t b);
// NOLINTEND(readability-redundant-declaration)

#endif

}  // namespace tilegemm::detail::arch
