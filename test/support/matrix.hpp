// A matrix whose type, layout and mask are run-time values, so that the checking code is compiled only once.
#pragma once

#include <tilegemm/core/element.hpp>
#include <tilegemm/core/view.hpp>

namespace support {

namespace tg = tilegemm;
using std::int64_t;
using std::uint64_t;

enum class Element { f32, f64, f16, bf16 };

template <class T>
inline constexpr Element element_of = std::is_same_v<T, float>    ? Element::f32
                                      : std::is_same_v<T, double> ? Element::f64
                                      : std::is_same_v<T, __half> ? Element::f16
                                                                  : Element::bf16;

struct Position {
  bool inside;
  int64_t batch;
  int64_t row;
  int64_t col;
};

struct Matrix {
  Element element = Element::f32;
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

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool row_major() const { return layout == tg::Layout::row_major; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t lines() const { return row_major() ? rows : cols; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t length() const { return row_major() ? cols : rows; }
  [[nodiscard]] int64_t span() const { return rows * cols == 0 ? 0 : (lines() - 1) * ld + length(); }
  [[nodiscard]] int64_t buffer_size() const { return offset + (batches - 1) * stride + span() + guard; }
  [[nodiscard]] int element_bytes() const { return element == Element::f64 ? 8 : element == Element::f32 ? 4 : 2; }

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

  [[nodiscard]] TILEGEMM_HOST_DEVICE double get(int64_t index) const {
    using tg::detail::convert;
    if (element == Element::f32) return static_cast<const float*>(buffer)[index];
    if (element == Element::f64) return static_cast<const double*>(buffer)[index];
    if (element == Element::f16) return convert<double>(static_cast<const __half*>(buffer)[index]);
    return convert<double>(static_cast<const __nv_bfloat16*>(buffer)[index]);
  }

  TILEGEMM_HOST_DEVICE void set(int64_t index, double value) const {
    using tg::detail::convert;
    if (element == Element::f32) static_cast<float*>(buffer)[index] = static_cast<float>(value);
    if (element == Element::f64) static_cast<double*>(buffer)[index] = value;
    if (element == Element::f16) static_cast<__half*>(buffer)[index] = convert<__half>(value);
    if (element == Element::bf16) static_cast<__nv_bfloat16*>(buffer)[index] = convert<__nv_bfloat16>(value);
  }

  // `value` as this matrix would hold it.
  [[nodiscard]] TILEGEMM_HOST_DEVICE double rounded(double value) const {
    using tg::detail::convert;
    if (element == Element::f32) return static_cast<float>(value);
    if (element == Element::f16) return convert<double>(convert<__half>(value));
    if (element == Element::bf16) return convert<double>(convert<__nv_bfloat16>(value));
    return value;
  }

  template <class T>
  [[nodiscard]] T* data() const {
    return buffer == nullptr ? nullptr : static_cast<T*>(buffer) + offset;
  }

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

}  // namespace support
