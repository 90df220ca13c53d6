// Hopper's warpgroup-wide tensor-core instruction, which multiplies 64 x 32 bytes of A by 32 bytes x N of B, both in
// shared memory. With g = lane / 4 and t = lane % 4, sum i of a thread is at row 16 * warp + g + 8 * (i / 2 % 2) and
// column 8 * (i / 4) + 2 * t + i % 2.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail::arch {

inline constexpr int warpgroup_size = 128;

inline constexpr Target hopper{90, true};

// An instruction. That for floats would truncate them, so the TMA is to round as it loads.
template <class T, class SumType = float>
struct WgmmaShape {
  using Element = T;
  using Sum = SumType;
};

struct WgmmaTf32 : WgmmaShape<float> {};
struct WgmmaF16 : WgmmaShape<__half> {};
struct WgmmaBf16 : WgmmaShape<__nv_bfloat16> {};
struct WgmmaU8 : WgmmaShape<std::uint8_t, uint32_t> {};

constexpr Throughput wgmma_throughput(int element_bytes) {
  return element_bytes == 1 ? Throughput{Unit::byte_tensor} : Throughput{Unit::warpgroup_tensor, element_bytes / 2};
}

// Names a tile of 128-byte rows with the 128-byte swizzle. Groups of 8 rows are 1024 bytes apart. Where rows run along
// the lines, groups of 64 lines are 8192 bytes apart.
TILEGEMM_DEVICE uint64_t tile_descriptor(uint32_t address, uint32_t offset) {
  constexpr uint64_t swizzle = uint64_t{1} << 62U;
  return swizzle | uint64_t{1024 / 16} << 32U | ((address & 0x3FFFFU) / 16 + (offset / 16 + (8192 / 16 << 16U)));
}

#ifdef __CUDACC__

// An instruction is given the sums of whole groups of 64 columns, and names those of its own width.
#define TILEGEMM_FIRST_1(a, ...) a
#define TILEGEMM_FIRST_2(a, b, ...) a b
#define TILEGEMM_FIRST_3(a, b, c, ...) a b c
#define TILEGEMM_FIRST_4(a, b, c, d, ...) a b c d
#define TILEGEMM_FIRST_5(a, b, c, d, e, ...) a b c d e
#define TILEGEMM_FIRST_6(a, b, c, d, e, f, ...) a b c d e f
#define TILEGEMM_FIRST_7(a, b, c, d, e, f, g, ...) a b c d e f g
#define TILEGEMM_FIRST_8(a, b, c, d, e, f, g, h) a b c d e f g h
// clang-format off
#define TILEGEMM_GROUP_1(first) first("%0,%1,%2,%3", ",%4,%5,%6,%7", ",%8,%9,%10,%11", ",%12,%13,%14,%15", \
  ",%16,%17,%18,%19", ",%20,%21,%22,%23", ",%24,%25,%26,%27", ",%28,%29,%30,%31")
#define TILEGEMM_GROUP_2(first) TILEGEMM_GROUP_1(TILEGEMM_FIRST_8) first(",%32,%33,%34,%35", ",%36,%37,%38,%39", \
  ",%40,%41,%42,%43", ",%44,%45,%46,%47", ",%48,%49,%50,%51", ",%52,%53,%54,%55", ",%56,%57,%58,%59", \
  ",%60,%61,%62,%63")
#define TILEGEMM_GROUP_3(first) TILEGEMM_GROUP_2(TILEGEMM_FIRST_8) first(",%64,%65,%66,%67", ",%68,%69,%70,%71", \
  ",%72,%73,%74,%75", ",%76,%77,%78,%79", ",%80,%81,%82,%83", ",%84,%85,%86,%87", ",%88,%89,%90,%91", \
  ",%92,%93,%94,%95")
#define TILEGEMM_GROUP_4(first) TILEGEMM_GROUP_3(TILEGEMM_FIRST_8) first(",%96,%97,%98,%99", ",%100,%101,%102,%103", \
  ",%104,%105,%106,%107", ",%108,%109,%110,%111", ",%112,%113,%114,%115", ",%116,%117,%118,%119", \
  ",%120,%121,%122,%123", ",%124,%125,%126,%127")
// clang-format on

#define TILEGEMM_FOUR(as, i) as(sums[i]), as(sums[(i) + 1]), as(sums[(i) + 2]), as(sums[(i) + 3])
#define TILEGEMM_SIXTEEN(as, i) \
  TILEGEMM_FOUR(as, i), TILEGEMM_FOUR(as, (i) + 4), TILEGEMM_FOUR(as, (i) + 8), TILEGEMM_FOUR(as, (i) + 12)
#define TILEGEMM_SUMS_1(as) TILEGEMM_SIXTEEN(as, 0), TILEGEMM_SIXTEEN(as, 16)
#define TILEGEMM_SUMS_2(as) TILEGEMM_SUMS_1(as), TILEGEMM_SIXTEEN(as, 32), TILEGEMM_SIXTEEN(as, 48)
#define TILEGEMM_SUMS_3(as) TILEGEMM_SUMS_2(as), TILEGEMM_SIXTEEN(as, 64), TILEGEMM_SIXTEEN(as, 80)
#define TILEGEMM_SUMS_4(as) TILEGEMM_SUMS_3(as), TILEGEMM_SIXTEEN(as, 96), TILEGEMM_SIXTEEN(as, 112)

// `width`, `inputs` and `transposes` name operands, whose numbers follow the sums'.
#define TILEGEMM_WGMMA(groups, eighths, width, types, operands)                          \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" width types                           \
               " {" TILEGEMM_GROUP_##groups(TILEGEMM_FIRST_##eighths) "}, " operands ";" \
               : TILEGEMM_SUMS_##groups("+f")                                            \
               : "n"(N), "l"(a), "l"(b), "n"(int{Accumulate}), "n"(int{TransposeA}), "n"(int{TransposeB}))

#define TILEGEMM_WGMMA_OF_WIDTH(groups, eighths, width, inputs, transposes)                      \
  if constexpr (N == ((groups) - 1) * 64 + (eighths) * 8) {                                      \
    if constexpr (std::is_same_v<Wgmma, WgmmaTf32>) {                                            \
      TILEGEMM_WGMMA(groups, eighths, width, "k8.f32.tf32.tf32", inputs ", 1, 1");               \
    } else if constexpr (std::is_same_v<Wgmma, WgmmaF16>) {                                      \
      TILEGEMM_WGMMA(groups, eighths, width, "k16.f32.f16.f16", inputs ", 1, 1, " transposes);   \
    } else {                                                                                     \
      static_assert(std::is_same_v<Wgmma, WgmmaBf16>, "this instruction has no PTX");            \
      TILEGEMM_WGMMA(groups, eighths, width, "k16.f32.bf16.bf16", inputs ", 1, 1, " transposes); \
    }                                                                                            \
  }

#define TILEGEMM_WGMMA_OF_GROUPS(groups, ...)     \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 1, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 2, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 3, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 4, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 5, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 6, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 7, __VA_ARGS__) \
  TILEGEMM_WGMMA_OF_WIDTH(groups, 8, __VA_ARGS__)

// Starts sums = a * b, or += if Accumulate, on the first N columns.
template <class Wgmma, int N, bool TransposeA, bool TransposeB, bool Accumulate = true, int Count>
TILEGEMM_DEVICE void wgmma([[maybe_unused]] float (&sums)[Count], [[maybe_unused]] uint64_t a,
                           [[maybe_unused]] uint64_t b) {
  static_assert(N % 8 == 0 && N <= 256 && round_up(N, 64) <= 2 * Count);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  TILEGEMM_WGMMA_OF_GROUPS(1, "%32", "%33, %34, %35", "%36, %37")
  TILEGEMM_WGMMA_OF_GROUPS(2, "%64", "%65, %66, %67", "%68, %69")
  TILEGEMM_WGMMA_OF_GROUPS(3, "%96", "%97, %98, %99", "%100, %101")
  TILEGEMM_WGMMA_OF_GROUPS(4, "%128", "%129, %130, %131", "%132, %133")
#endif
}

// The same for halves, with the warp's 16 x 16 of A in registers. They must not change until it is over.
template <bool TransposeB, bool Accumulate>
TILEGEMM_DEVICE void wgmma([[maybe_unused]] float (&sums)[64], [[maybe_unused]] const Array<uint32_t, 4>& a,
                           [[maybe_unused]] uint64_t b) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" TILEGEMM_GROUP_2(
                   TILEGEMM_FIRST_8) "}, {%64, %65, %66, %67}, %68, %70, 1, 1, %69;"
               : TILEGEMM_SUMS_2("+f")
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int{TransposeB}), "n"(int{Accumulate}));
#endif
}

// On unsigned bytes, whose sums are exact.
template <class Wgmma, int N, bool TransposeA, bool TransposeB, bool Accumulate = true>
TILEGEMM_DEVICE void wgmma([[maybe_unused]] uint32_t (&sums)[128], [[maybe_unused]] uint64_t a,
                           [[maybe_unused]] uint64_t b) {
  static_assert(std::is_same_v<Wgmma, WgmmaU8> && N == 256, "this instruction has no PTX");
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n256k32.s32.u8.u8 {" TILEGEMM_GROUP_4(TILEGEMM_FIRST_8) "}, %128, %129, %130;"
      : TILEGEMM_SUMS_4("+r")
      : "l"(a), "l"(b), "n"(int{Accumulate}));
#endif
}

// Lets the TMA and wgmma see this thread's ordinary writes to shared memory.
TILEGEMM_DEVICE void publish_shared_writes() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

TILEGEMM_DEVICE void begin_wgmma_group() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TILEGEMM_DEVICE void commit_wgmma_group() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int InFlight>
TILEGEMM_DEVICE void wait_for_wgmma_groups() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(InFlight) : "memory");
}

// Keeps the compiler from moving uses of the sums across a wait, which does not name them.
template <int Count>
TILEGEMM_DEVICE void pin(Array<float, Count>& sums) {
  TILEGEMM_UNROLL
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

template <int Count>
TILEGEMM_DEVICE void pin(Array<uint32_t, Count>& sums) {
  TILEGEMM_UNROLL
  for (int i = 0; i < Count; ++i) asm volatile("" : "+r"(sums[i])::"memory");
}

// The compiler ignores the next two in code that may be linked with other files' device code.
#ifdef __CUDACC_RDC__
inline constexpr bool can_trade_registers = false;
#else
inline constexpr bool can_trade_registers = true;
#endif

// A warpgroup gives registers back to its block, or takes more (setmaxnreg).
template <int Registers>
TILEGEMM_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
TILEGEMM_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

// Stores four 8 x 8 matrices of 16-bit elements. Lanes 8 * i to 8 * i + 7 name the rows of matrix i.
template <bool Transposed>
TILEGEMM_DEVICE void store_matrices(uint32_t row, const Array<uint32_t, 4>& words) {
#define TILEGEMM_STORE_MATRICES(modifier)                                                                 \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), \
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])                                 \
               : "memory")
  if constexpr (Transposed) {
    TILEGEMM_STORE_MATRICES(".trans");
  } else {
    TILEGEMM_STORE_MATRICES("");
  }
#undef TILEGEMM_STORE_MATRICES
}

#else

template <class Wgmma, int N, bool TransposeA, bool TransposeB, bool Accumulate = true, class Sum, int Count>
void wgmma(Sum (&sums)[Count], uint64_t a, uint64_t b);
template <bool TransposeB, bool Accumulate>
void wgmma(float (&sums)[64], const Array<uint32_t, 4>& a, uint64_t b);
inline void publish_shared_writes();
inline void begin_wgmma_group();
inline void commit_wgmma_group();
template <int InFlight>
void wait_for_wgmma_groups();
void pin(auto& /*sums*/) {}
inline constexpr bool can_trade_registers = true;
template <int Registers>
void shrink_registers() {}
template <int Registers>
void grow_registers() {}
template <bool Transposed>
void store_matrices(uint32_t row, const Array<uint32_t, 4>& words);

#endif

}  // namespace tilegemm::detail::arch
