// A product as kernels see it: C is row-major, and both inputs are "lines x k" matrices (A and the transpose of B).
#pragma once

#include "tilegemm/core/element.hpp"
#include "tilegemm/core/view.hpp"

namespace tilegemm::detail {

// Which index of an input runs through memory.
enum class Major { k, line };

struct Mask {
  Structure side = Structure::dense;
  MaskOption option = MaskOption::none;

  // Whether the entry with this row - col (for an input, line - k) is in memory.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores(int64_t row_minus_col) const {
    if (side == Structure::dense) return true;
    return (side == Structure::lower ? row_minus_col : -row_minus_col) >= (has_unit_diagonal() ? 1 : 0);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool has_unit_diagonal() const {
    return option == MaskOption::unit_diagonal;
  }

  // The same for a rows x cols block, given row - col of its first entry.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores_all(int64_t corner, int64_t rows, int64_t cols) const {
    return stores(corner + rows - 1) && stores(corner - cols + 1);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores_any(int64_t corner, int64_t rows, int64_t cols) const {
    return stores(corner + rows - 1) || stores(corner - cols + 1);
  }
};

// The sizes and masks: all that scheduling depends on.
struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;  // 0 also when alpha is 0
  int batches = 1;
  Mask a = {};
  Mask b = {};
  Mask c = {};
};

// Where a batch of matrices is.
template <class T>
struct Matrices {
  T* data = nullptr;
  int64_t ld = 0;
  int64_t stride = 0;  // 0 when all batches share one matrix

  [[nodiscard]] TILEGEMM_HOST_DEVICE T* of_batch(int batch) const { return data + batch * stride; }
};

// Whether every row of the matrix at `first` starts on a multiple of `bytes`.
template <class T>
TILEGEMM_HOST_DEVICE bool rows_aligned(const T* first, int64_t ld, int bytes) {
  return (reinterpret_cast<uintptr_t>(first) | static_cast<uintptr_t>(ld) * sizeof(T)) % bytes == 0;
}

template <Major M>
TILEGEMM_HOST_DEVICE constexpr int64_t input_offset(int64_t line, int64_t k, int64_t ld) {
  return M == Major::k ? line * ld + k : k * ld + line;
}

template <class InType, class OutType, Major A, Major B, bool Masked, class EpilogueType>
struct Problem {
  using In = InType;
  using Out = OutType;
  using Scalar = ScalarOf<InType>;
  using Epilogue = EpilogueType;
  static constexpr Major a_major = A;
  static constexpr Major b_major = B;
  static constexpr bool masked = Masked;  // false removes all masking code from the kernels

  Shape shape;
  Matrices<const In> a;
  Matrices<const In> b;
  Matrices<Out> c;
  Scalar alpha;
  Scalar beta;
  int folded_rows;  // when batches were stacked into one tall product, the rows of each; otherwise 0

  // Last and over-aligned, because a lambda's size and alignment differ between host and device.
  alignas(16) alignas(Epilogue) Epilogue epilogue;
};

}  // namespace tilegemm::detail
