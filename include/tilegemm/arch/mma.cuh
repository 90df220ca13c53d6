// The warp-wide tensor-core instructions. All multiply a 16 x k tile by a k x 8 tile. With g = lane / 4 and
// t = lane % 4, a lane holds words (g + 8 * (i % 2), t + 4 * (i / 2)) of A, words (t + 4 * i, g) of B, and sums
// (g + 8 * (i / 2), 2 * t + i % 2). A word is one element, or two 16-bit neighbours along k.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/thread.cuh"

namespace tilegemm::detail::arch {

// Deeper shapes are no faster, and their fragments take more registers.
struct MmaF64 {
  using Operand = double;
  using Sum = double;
  static constexpr int k = 4;
  static constexpr int words = 1;
  static constexpr Target needs{80};
};

struct MmaTf32 {
  using Operand = uint32_t;
  using Sum = float;
  static constexpr int k = 8;
  static constexpr int words = 2;
  static constexpr Target needs{80};
};

template <class T>
struct Mma16 {
  using Operand = uint32_t;
  using Sum = float;
  static constexpr int k = 16;
  static constexpr int words = 2;
  static constexpr Target needs{std::is_same_v<T, __half> ? 75 : 80};
};

template <class Mma>
using MmaA = Array<typename Mma::Operand, 2 * Mma::words>;
template <class Mma>
using MmaB = Array<typename Mma::Operand, Mma::words>;
template <class Mma>
using MmaSums = Array<typename Mma::Sum, 4>;

#ifdef __CUDACC__

// sums += a * b
template <class Mma>
TILEGEMM_DEVICE void mma(MmaSums<Mma>& sums, const MmaA<Mma>& a, const MmaB<Mma>& b) {
#define TILEGEMM_MMA(shape_and_types)                                                                        \
  asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<Mma, MmaF64> && compiled_for.sm >= 90) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(b[0]));
  } else if constexpr (std::is_same_v<Mma, MmaF64>) {
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
          : "d"(a[i]), "d"(b[0]));
    }
  } else if constexpr (std::is_same_v<Mma, MmaTf32>) {
    TILEGEMM_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  } else if constexpr (std::is_same_v<Mma, Mma16<__nv_bfloat16>>) {
    TILEGEMM_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  } else if constexpr (compiled_for.sm >= 80) {
    TILEGEMM_MMA("m16n8k16.row.col.f32.f16.f16.f32");
  } else {
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
    }
  }
#undef TILEGEMM_MMA
}

// Loads Count 8 x 8 matrices of 16-bit elements. Lanes 8 * i to 8 * i + 7 name the rows of matrix i.
template <int Count, bool Transposed>
TILEGEMM_DEVICE Array<uint32_t, Count> load_matrices(const void* row) {
  Array<uint32_t, Count> r;
  const uint32_t address = shared_address(row);
#define TILEGEMM_LDMATRIX(modifier)                                                             \
  if constexpr (Count == 4) {                                                                   \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                               \
                 : "r"(address)                                                                 \
                 : "memory");                                                                   \
  } else {                                                                                      \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" modifier ".shared.b16 {%0, %1}, [%2];"         \
                 : "=r"(r[0]), "=r"(r[1])                                                       \
                 : "r"(address)                                                                 \
                 : "memory");                                                                   \
  }
  if constexpr (Transposed) {
    TILEGEMM_LDMATRIX(".trans")
  } else {
    TILEGEMM_LDMATRIX("")
  }
#undef TILEGEMM_LDMATRIX
  return r;
}

// To nearest. The tensor cores themselves would truncate.
TILEGEMM_DEVICE uint32_t round_to_tf32(float x) {
  uint32_t bits = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#else
  bits = __float_as_uint(x);
#endif
  return bits;
}

#else

template <class Mma>
void mma(MmaSums<Mma>& sums, const MmaA<Mma>& a, const MmaB<Mma>& b);
template <int Count, bool Transposed>
Array<uint32_t, Count> load_matrices(const void* row);
inline uint32_t round_to_tf32(float x);

#endif

}  // namespace tilegemm::detail::arch
