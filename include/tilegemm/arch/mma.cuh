// The warp-wide tensor-core instructions. All multiply a 16 x k tile by a k x 8 tile. With g = lane / 4 and
// t = lane % 4, a lane holds words (g + 8 * (i % 2), t + 4 * (i / 2)) of A, words (t + 4 * i, g) of B, and sums
// (g + 8 * (i / 2), 2 * t + i % 2). A word is one element, or two 16-bit neighbours along k.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/thread.cuh"

namespace tilegemm::detail::arch {

// An instruction has a depth, the words of B that a lane holds, and under CUDA `multiply_add`: sums += a * b.
template <class OperandType, class SumType, int Depth, int Words>
struct MmaShape {
  using Operand = OperandType;
  using Sum = SumType;
  using A = Array<Operand, 2 * Words>;
  using B = Array<Operand, Words>;
  using Sums = Array<Sum, 4>;
  static constexpr int k = Depth;
  static constexpr int words = Words;

  // Converts a word as it lies in memory to the instruction's operand.
  static TILEGEMM_DEVICE Operand operand(Operand word) { return word; }
};

#define TILEGEMM_MMA(shape_and_types)                                                                        \
  asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// The deeper shape is a little faster, but its fragments leave no registers for widening floats.
template <int Depth>
struct MmaF64 : MmaShape<double, double, Depth, Depth / 4> {
  using ElementA = double;
  using ElementB = double;
  static constexpr Target needs{80};
  static constexpr Throughput throughput{Unit::fp64_tensor};

#ifdef __CUDACC__
  static TILEGEMM_DEVICE void multiply_add(Array<double, 4>& sums, const Array<double, Depth / 2>& a,
                                           const Array<double, Depth / 4>& b) {
#if __CUDA_ARCH__ >= 900
    if constexpr (Depth == 8) {
      asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
          "%3};"
          : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
          : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
    } else {
      asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
          : "d"(a[0]), "d"(a[1]), "d"(b[0]));
    }
#else
    TILEGEMM_UNROLL
    for (int i = 0; i < Depth / 2; ++i) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
          : "d"(a[i]), "d"(b[i / 2]));
    }
#endif
  }
#endif
};

struct MmaTf32 : MmaShape<uint32_t, float, 8, 2> {
  using ElementA = float;
  using ElementB = float;
  static constexpr Target needs{80};
  static constexpr Throughput throughput{Unit::warp_tensor, 2};

  // Rounds to nearest. The tensor cores themselves would truncate.
  static TILEGEMM_DEVICE uint32_t operand(float x) {
#if __CUDA_ARCH__ >= 800
    uint32_t bits = 0;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
    return bits;
#else
    const auto bits = bit_cast<uint32_t>(x);
    return (bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FFFE000U : (bits + 0x1000U) & ~0x1FFFU;
#endif
  }

#ifdef __CUDACC__
  static TILEGEMM_DEVICE void multiply_add(Sums& sums, const A& a, const B& b) {
    TILEGEMM_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  }
#endif
};

struct MmaF16 : MmaShape<uint32_t, float, 16, 2> {
  using ElementA = __half;
  using ElementB = __half;
  static constexpr Target needs{75};
  static constexpr Throughput throughput{Unit::warp_tensor};

#ifdef __CUDACC__
  static TILEGEMM_DEVICE void multiply_add(Sums& sums, const A& a, const B& b) {
#if __CUDA_ARCH__ >= 800
    TILEGEMM_MMA("m16n8k16.row.col.f32.f16.f16.f32");
#else
    TILEGEMM_UNROLL
    for (int i = 0; i < 2; ++i) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]));
    }
#endif
  }
#endif
};

struct MmaBf16 : MmaShape<uint32_t, float, 16, 2> {
  using ElementA = __nv_bfloat16;
  using ElementB = __nv_bfloat16;
  static constexpr Target needs{80};
  static constexpr Throughput throughput{Unit::warp_tensor};

#ifdef __CUDACC__
  static TILEGEMM_DEVICE void multiply_add(Sums& sums, const A& a, const B& b) {
    TILEGEMM_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  }
#endif
};

// Its depth counts pairs of unsigned bytes, which move as 16-bit elements do.
struct MmaU8 : MmaShape<uint32_t, uint32_t, 16, 2> {
  using ElementA = std::uint8_t;
  using ElementB = std::uint8_t;

#ifdef __CUDACC__
  static TILEGEMM_DEVICE void multiply_add(Sums& sums, const A& a, const B& b) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
#endif
};

#ifdef __CUDACC__

template <class Mma>
TILEGEMM_DEVICE void mma(typename Mma::Sums& sums, const typename Mma::A& a, const typename Mma::B& b) {
  Mma::multiply_add(sums, a, b);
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

#else

template <class Mma>
void mma(typename Mma::Sums& sums, const typename Mma::A& a, const typename Mma::B& b);
template <int Count, bool Transposed>
Array<uint32_t, Count> load_matrices(const void* row);

#endif

}  // namespace tilegemm::detail::arch
