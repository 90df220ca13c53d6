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

  friend bool operator==(const Mask&, const Mask&) = default;

  // Whether the entry with this row - col (for an input, line - k) is in memory.
  template <class Integer>
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores(Integer row_minus_col) const {
    if (side == Structure::dense) return true;
    return (side == Structure::lower ? row_minus_col : -row_minus_col) >= (has_unit_diagonal() ? 1 : 0);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool has_unit_diagonal() const {
    return option == MaskOption::unit_diagonal;
  }

  // The same for a rows x cols block, given row - col of its first entry.
  template <class Integer>
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores_all(Integer corner, int rows, int cols) const {
    return stores(corner + rows - 1) && stores(corner - cols + 1);
  }

  template <class Integer>
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool stores_any(Integer corner, int rows, int cols) const {
    return stores(corner + rows - 1) || stores(corner - cols + 1);
  }
};

// row - col of a block's corner as an int. Beyond any tile's size, the exact distance makes no difference.
TILEGEMM_HOST_DEVICE constexpr int near_corner(int64_t corner) {
  return static_cast<int>(clamp<int64_t>(corner, -16384, 16384));
}

// Values of k, from `begin` up to but not including `end`.
struct Terms {
  int64_t begin;
  int64_t end;

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool empty() const { return begin >= end; }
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

  friend bool operator==(const Shape&, const Shape&) = default;

  [[nodiscard]] constexpr bool has_masked_input() const {
    return a.side != Structure::dense || b.side != Structure::dense;
  }

  [[nodiscard]] constexpr bool is_masked() const { return has_masked_input() || c.side != Structure::dense; }

  // What a block of C sums over: the intersection of its inputs' ranges, or nothing if C keeps none of it.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr Terms terms_of(int64_t row, int64_t col, int rows, int cols) const {
    Terms terms{0, c.stores_any(row - col, rows, cols) ? k : 0};
    if (a.side == Structure::upper) terms.begin = row;
    if (b.side == Structure::upper) terms.begin = max(terms.begin, col);
    if (a.side == Structure::lower) terms.end = min(terms.end, row + rows);
    if (b.side == Structure::lower) terms.end = min(terms.end, col + cols);
    return terms;
  }
};

// Where a batch of matrices is.
template <class T>
struct Matrices {
  T* data = nullptr;
  int64_t ld = 0;
  int64_t stride = 0;            // through the data, or else the pointers; 0 when all batches share one matrix
  T* const* pointers = nullptr;  // in place of data
  int64_t offset = 0;            // from each of the pointers

  [[nodiscard]] TILEGEMM_HOST_DEVICE T* of_batch(int batch) const {
    return pointers != nullptr ? pointers[batch * stride] + offset : data + batch * stride;
  }

  void skip_batches(int count) {
    if (pointers != nullptr) pointers += count * stride;
    if (data != nullptr) data += count * stride;
  }

  // The same memory, as elements of another type of the same size.
  template <class Other>
  [[nodiscard]] Matrices<Other> as() const {
    return {reinterpret_cast<Other*>(data), ld, stride, reinterpret_cast<Other* const*>(pointers), offset};
  }
};

template <class T, AnyView V>
Matrices<T> matrices_of(const V& view) {
  const Geometry& geometry = geometry_of(view);
  const bool row_major = V::layout == Layout::row_major;
  const int64_t lines = row_major ? view.rows() : view.cols();
  const int64_t length = row_major ? view.cols() : view.rows();
  const int64_t stride = geometry.indirect ? 1 : view.batch_stride();
  // A single line's ld is free to choose, so it may as well be aligned.
  return {view.data(), lines > 1 ? view.ld() : round_up<int64_t>(length, vector_bytes),
          view.batch_count() > 1 ? stride : 0, static_cast<T* const*>(geometry.pointers), geometry.offset};
}

template <AnyView V>
Mask mask_of(const V& view) {
  return {V::structure, geometry_of(view).option};
}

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
  int first_batch;  // when a long batch runs in pieces, where this one begins

  // Last and over-aligned, because a lambda's size and alignment differ between host and device.
  alignas(16) alignas(Epilogue) Epilogue epilogue;
};

}  // namespace tilegemm::detail
