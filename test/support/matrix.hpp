// A matrix as plain data: all that a view's type and values can say, and where it lies in a buffer.
#pragma once

#include <tilegemm/core/view.hpp>

namespace support {

namespace tg = tilegemm;
using std::int64_t;
using std::uint64_t;

using Element = tg::detail::ElementType;
using Number = tg::detail::Complex<double>;

template <class T>
inline constexpr Element element_of = tg::detail::element_type_of<tg::detail::Canonical<T>>;

inline constexpr tg::Layout by_rows = tg::Layout::row_major;
inline constexpr tg::Layout by_cols = tg::Layout::col_major;

// A symmetric or Hermitian input stores only the half that its `structure` names.
enum class Symmetry { none, symmetric, hermitian };

// What a trial fills a matrix with.
enum class Content { input, weights, triangle, scales, zero_points, operand, output };

struct Position {
  bool inside;
  int64_t batch;
  int64_t row;
  int64_t col;
};

// Sizes are those in memory, and count elements.
struct Matrix {
  Element element = Element::none;  // for one that does not exist, or a C that is discarded
  tg::Layout layout = tg::Layout::row_major;
  tg::Structure structure = tg::Structure::dense;
  tg::MaskOption option = tg::MaskOption::none;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t ld = 0;
  int64_t batches = 1;
  int64_t stride = 0;
  int64_t offset = 0;  // elements of the buffer before the view
  int64_t guard = 0;   // and after it
  void* buffer = nullptr;
  bool indirect = false;  // passed as an array of pointers
  void* pointers = nullptr;
  tg::detail::Geometry::Planes planes = {};  // if it is prepared

  bool conjugated = false;
  Symmetry symmetry = Symmetry::none;

  // These are of its rows, or else of its columns.
  bool grouped = false;
  bool gathered = false;
  bool indexes_cols = false;
  int64_t picked = 0;                      // the lines that are gathered
  tg::detail::Integers picks{nullptr, 4};  // where each is in memory
  const int64_t* pickers = nullptr;        // for an output, the inverse of that, or -1

  Content content = Content::input;
  int salt = 0;  // tells its data from the other matrices'

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool exists() const { return element != Element::none; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE bool row_major() const { return layout == tg::Layout::row_major; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t lines() const { return row_major() ? rows : cols; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t length() const { return row_major() ? cols : rows; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t span() const {
    return rows * cols == 0 ? 0 : (lines() - 1) * ld + length();
  }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t buffer_size() const {
    return offset + (batches - 1) * stride + span() + guard;
  }
  [[nodiscard]] int64_t batch_stride() const { return batches > 1 ? stride : 0; }
  [[nodiscard]] int element_bytes() const { return tg::detail::element_bytes(element); }
  [[nodiscard]] int packed() const { return is_four_bit(element) ? 2 : 1; }
  [[nodiscard]] int64_t bytes_of(int64_t elements) const {
    return (elements * element_bytes() + packed() - 1) / packed();
  }
  [[nodiscard]] int64_t buffer_bytes() const { return bytes_of(buffer_size()); }

  // The sizes that it multiplies with.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t height() const { return gathered && !indexes_cols ? picked : rows; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t width() const { return gathered && indexes_cols ? picked : cols; }

  // The matrix then has no padding.
  void resize(int64_t height, int64_t width, int64_t count) {
    rows = height;
    cols = width;
    picked = indexes_cols ? width : height;
    ld = length();
    batches = count;
    stride = rows * cols;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool keeps(int64_t row, int64_t col) const {
    return structure == tg::Structure::dense || (structure == tg::Structure::lower ? row >= col : row <= col);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool is_implied_one(int64_t row, int64_t col) const {
    return row == col && option == tg::MaskOption::unit_diagonal;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t index(int64_t batch, int64_t row, int64_t col) const {
    return offset + (batches > 1 ? batch * stride : 0) + (row_major() ? row * ld + col : col * ld + row);
  }

  // The inverse of index(). Batches follow each other, or lie side by side within each line.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Position position(int64_t index) const {
    index -= offset;
    if (index < 0 || rows * cols == 0) return {};
    const int64_t batch = batches <= 1 || stride == 0 ? 0 : (stride < ld && lines() > 1 ? index % ld : index) / stride;
    const int64_t line = (index - batch * stride) / ld;
    const int64_t along = (index - batch * stride) % ld;
    return {batch < batches && line < lines() && along < length(), batch, row_major() ? line : along,
            row_major() ? along : line};
  }

  template <class T = void>
  [[nodiscard]] T* data() const {
    return buffer == nullptr ? nullptr : reinterpret_cast<T*>(static_cast<char*>(buffer) + bytes_of(offset));
  }

  // The view leaves out the groups, the index, the symmetry and the conjugation.
  template <class T, tg::Layout L, tg::Structure S = tg::Structure::dense>
  [[nodiscard]] auto view() const {
    const auto laid_out = [&](auto first) {
      if constexpr (L == tg::Layout::row_major) {
        return tg::row_major(first, rows, cols, ld);
      } else {
        return tg::col_major(first, rows, cols, ld);
      }
    };
    const auto dense = indirect ? laid_out(tg::pointer_array(static_cast<T* const*>(pointers), batches))
                                : laid_out(data<T>()).batched(batches, stride);
    const auto with_planes = [&](auto masked) {
      tg::detail::Geometry geometry = geometry_of(masked);
      geometry.planes = planes;
      return decltype(masked)(masked.data(), geometry);
    };
    if constexpr (S == tg::Structure::lower) {
      return with_planes(dense.lower(option));
    } else if constexpr (S == tg::Structure::upper) {
      return with_planes(dense.upper(option));
    } else {
      return with_planes(dense);
    }
  }
};

// A matrix of a product, with its scales and zero points if it has any.
struct Operand : Matrix {
  Matrix scales = {};
  Matrix zeros = {};
  int block_rows = 0;
  int block_cols = 0;
  bool computes_scales = false;
};

}  // namespace support
