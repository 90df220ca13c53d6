// The narrow calls that the benchmark times.
#pragma once

#include <tilegemm/core/options.hpp>
#include <tilegemm/core/scaled_view.hpp>
#include <tilegemm/core/status.hpp>

namespace bench {

// The matrices have no padding. B is column-major unless the call says otherwise.
struct NarrowProduct {
  std::int64_t m, n, k;
  void *a, *b, *c;
  void *a_scales, *b_scales, *zeros;
  tilegemm::Options options;

  [[nodiscard]] std::int64_t blocks() const { return (k + 127) / 128; }
  // cuBLASLt pads the columns of B's scales.
  [[nodiscard]] std::int64_t padded_blocks() const { return (blocks() + 3) / 4 * 4; }
};

template <class T>
auto rows_at(void* memory, std::int64_t rows, std::int64_t cols) {
  return tilegemm::row_major(static_cast<T*>(memory), rows, cols);
}

template <class T>
auto columns_at(void* memory, std::int64_t rows, std::int64_t cols) {
  return tilegemm::col_major(static_cast<T*>(memory), rows, cols);
}

// Each has the views `a`, `b` and `c` of a product, on the host or on the device.
struct Bfloat16Output {
  using Code = __nv_fp8_e4m3;
  static auto c(const NarrowProduct& p) { return rows_at<__nv_bfloat16>(p.c, p.m, p.n); }
};

struct OneScale : Bfloat16Output {
  static auto once(const auto& codes, void* scale) {
    return tilegemm::scaled<tilegemm::whole, tilegemm::whole>(codes, rows_at<float>(scale, 1, 1));
  }
  static auto a(const NarrowProduct& p) { return once(rows_at<Code>(p.a, p.m, p.k), p.a_scales); }
  static auto b(const NarrowProduct& p) { return once(columns_at<Code>(p.b, p.k, p.n), p.b_scales); }
};

struct RowMajorB : OneScale {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): schemes are template arguments
  static auto b(const NarrowProduct& p) { return once(rows_at<Code>(p.b, p.k, p.n), p.b_scales); }
};

template <class T>
struct LineScales : Bfloat16Output {
  static auto a(const NarrowProduct& p) {
    return tilegemm::scaled<1, tilegemm::whole>(rows_at<T>(p.a, p.m, p.k), rows_at<float>(p.a_scales, p.m, 1));
  }
  static auto b(const NarrowProduct& p) {
    return tilegemm::scaled<tilegemm::whole, 1>(columns_at<T>(p.b, p.k, p.n), rows_at<float>(p.b_scales, 1, p.n));
  }
};

struct BlockScales : Bfloat16Output {
  static auto a(const NarrowProduct& p) {
    return tilegemm::autoscaled<1, 128>(rows_at<Code>(p.a, p.m, p.k), columns_at<float>(p.a_scales, p.m, p.blocks()));
  }
  static auto b(const NarrowProduct& p) {
    return tilegemm::scaled<128, 128>(
        columns_at<Code>(p.b, p.k, p.n),
        tilegemm::col_major(static_cast<float*>(p.b_scales), p.blocks(), (p.n + 127) / 128, p.padded_blocks()));
  }
};

struct ExactIntegers {
  static auto a(const NarrowProduct& p) { return rows_at<std::int8_t>(p.a, p.m, p.k); }
  static auto b(const NarrowProduct& p) { return columns_at<std::int8_t>(p.b, p.k, p.n); }
  static auto c(const NarrowProduct& p) { return rows_at<std::int32_t>(p.c, p.m, p.n); }
};

template <bool Zeros>
struct FourBits : Bfloat16Output {
  static auto a(const NarrowProduct& p) { return rows_at<__nv_bfloat16>(p.a, p.m, p.k); }
  static auto b(const NarrowProduct& p) {
    const auto per_block = [&](void* memory) { return rows_at<__nv_bfloat16>(memory, p.blocks(), p.n); };
    if constexpr (Zeros) {
      return tilegemm::scaled<128, 1>(columns_at<tilegemm::u4>(p.b, p.k, p.n), per_block(p.b_scales),
                                      per_block(p.zeros));
    } else {
      return tilegemm::scaled<128, 1>(columns_at<tilegemm::s4>(p.b, p.k, p.n), per_block(p.b_scales));
    }
  }
};

// The activations have a scale for each token.
struct Fp8TimesFourBits : FourBits<false> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): schemes are template arguments
  static auto a(const NarrowProduct& p) { return LineScales<Code>::a(p); }
};

// These are instantiated in several files, so that they compile side by side.
template <class Scheme>
tilegemm::Status multiply(const NarrowProduct& p);

// Quantises the m x k matrix of bfloat16 in `c` into the A of BlockScales.
tilegemm::Status quantize_a(const NarrowProduct& p);

enum class Draw { fp8, bytes, bfloat16, float_scales, bfloat16_scales, zero_points };

// Fills device memory with random numbers of the kind that `draw` names.
void fill_memory(void* memory, std::int64_t bytes, Draw draw);

}  // namespace bench
