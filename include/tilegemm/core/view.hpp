// Views: a pointer, sizes and strides, with the layout and the triangular mask in the type.
#pragma once

#include <type_traits>

#include "tilegemm/core/element_type.hpp"
#include "tilegemm/core/groups.hpp"

namespace tilegemm {

enum class Layout { row_major, col_major };
enum class Structure { dense, lower, upper };

// What a triangular view says about the entries that it does not store.
enum class MaskOption { none, unit_diagonal, zero_rest, mirror_rest };

inline constexpr MaskOption unit_diagonal = MaskOption::unit_diagonal;  // input: the diagonal counts as ones
inline constexpr MaskOption zero_rest = MaskOption::zero_rest;          // output: the other half is zeroed
inline constexpr MaskOption mirror_rest = MaskOption::mirror_rest;      // output: the other half is the transpose

namespace detail {

TILEGEMM_HOST_DEVICE constexpr Layout flipped(Layout layout) {
  return layout == Layout::row_major ? Layout::col_major : Layout::row_major;
}

TILEGEMM_HOST_DEVICE constexpr Structure flipped(Structure structure) {
  if (structure == Structure::dense) return structure;
  return structure == Structure::lower ? Structure::upper : Structure::lower;
}

// How many elements one T holds.
template <class T>
inline constexpr int packed_elements = is_four_bit(element_type_of<T>) ? 2 : 1;

// No address space is larger, and sums of such extents cannot overflow.
inline constexpr double max_extent_bytes = 0x1p56;

// Sizes and strides as the host holds them. Nothing is checked until the view is used.
struct Geometry {
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t ld = 0;
  int64_t batch_count = 1;
  int64_t batch_stride = 0;
  MaskOption option = MaskOption::none;

  // For a pointer array: the array, and the offset in elements from each pointer to the view.
  bool indirect = false;
  const void* pointers = nullptr;
  int64_t offset = 0;

  // The first block() that did not fit, kept so that the call can name it.
  struct Misfit {
    bool happened = false;
    int64_t row = 0, col = 0, rows = 0, cols = 0, parent_rows = 0, parent_cols = 0;
  } misfit = {};

  // What `prepare` made of this very view. Transposing keeps it good, and any other change drops it.
  struct Planes {
    char* memory = nullptr;
    bool k_runs_through_memory = false;  // in the products that they serve
  } planes = {};

  IndexedSide side = {};

  bool conjugated = false;  // never set for real elements

  // Describes a matrix that multiplies as a dense one, but has only one half in memory.
  struct Symmetry {
    Structure half = Structure::dense;
    MaskOption option = MaskOption::none;
    bool hermitian = false;
  } symmetry = {};

  // Set on an A for which the call computes A * B + transpose(A * B), in the same sums.
  bool both_ways = false;

  // Why another library's array is no such view, in words that follow its name.
  const char* flaw = nullptr;

  TILEGEMM_HOST_DEVICE constexpr void transpose() {
    symmetry.half = flipped(symmetry.half);
    swap_values(rows, cols);
    side.of_cols = !side.of_cols && (side.has_groups() || side.has_index());
  }

  // How many matrices a kernel tells apart by their batch number.
  [[nodiscard]] constexpr int64_t batches_or_groups() const {
    return side.has_groups() ? side.groups.count : batch_count;
  }
};

}  // namespace detail

// The last parameter says what `grouped` and `gathered` have made of it.
template <class T, Layout L, Structure S = Structure::dense, unsigned Indexing = 0>
class View {
 public:
  using element_type = T;
  static constexpr Layout layout = L;
  static constexpr Structure structure = S;
  static constexpr unsigned indexing = Indexing;

  constexpr View() = default;
  TILEGEMM_HOST_DEVICE constexpr View(T* data, const detail::Geometry& geometry) : data_(data), geometry_(geometry) {}

  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  TILEGEMM_HOST_DEVICE constexpr View(const View<Mutable, L, S, Indexing>& other)
      : View(other.data(), geometry_of(other)) {}

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr T* data() const { return data_; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr std::int64_t rows() const { return geometry_.rows; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr std::int64_t cols() const { return geometry_.cols; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr std::int64_t ld() const { return geometry_.ld; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr std::int64_t batch_count() const { return geometry_.batch_count; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr std::int64_t batch_stride() const { return geometry_.batch_stride; }

  // `count` such matrices, each `stride` elements after the one before.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr View batched(std::int64_t count, std::int64_t stride) const {
    View result = *this;
    result.geometry_.batch_count = count;
    result.geometry_.batch_stride = stride;
    result.geometry_.planes = {};
    return result;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr View<T, detail::flipped(L), detail::flipped(S),
                                                    Indexing == 0 ? 0 : Indexing ^ detail::on_cols>
  transposed() const {
    detail::Geometry geometry = geometry_;
    geometry.transpose();
    return {data_, geometry};
  }

  // For inputs. A real view is its own conjugate.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr View conjugated() const {
    View result = *this;
    if constexpr (detail::IsComplex<T>) {
      result.geometry_.conjugated = !geometry_.conjugated;
      result.geometry_.planes = {};
    }
    return result;
  }

  // The same matrix, with its rows in groups.
  [[nodiscard]] constexpr View<T, L, S, Indexing | detail::by_groups> grouped(const Groups& groups) const
    requires(S == Structure::dense && (Indexing & ~detail::by_gather) == 0)
  {
    detail::Geometry geometry = with_option(MaskOption::none);
    geometry.side.groups = groups;
    return {data_, geometry};
  }

  // A matrix of so many rows, whose row r is this one's row index[r]. The index is in device memory.
  template <detail::IndexType Integer>
  [[nodiscard]] constexpr View<T, L, S, detail::by_gather> gathered(const Integer* index, std::int64_t rows) const
    requires(S == Structure::dense && Indexing == 0)
  {
    detail::Geometry geometry = with_option(MaskOption::none);
    geometry.side = detail::IndexedSide{{}, {index, sizeof(Integer)}, geometry.rows};
    geometry.rows = rows;
    return {data_, geometry};
  }

  // Keeps the entries with row >= col.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr View<T, L, Structure::lower> lower(
      MaskOption option = MaskOption::none) const
    requires(S != Structure::upper && Indexing == 0)
  {
    return {data_, with_option(option)};
  }

  // Keeps the entries with row <= col.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr View<T, L, Structure::upper> upper(
      MaskOption option = MaskOption::none) const
    requires(S != Structure::lower && Indexing == 0)
  {
    return {data_, with_option(option)};
  }

  // The rows x cols submatrix at (row, col), of every batch. A call refuses a block that left its matrix.
  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr View block(std::int64_t row, std::int64_t col, std::int64_t rows,
                                                          std::int64_t cols) const
    requires(S == Structure::dense && Indexing == 0)
  {
    View result = *this;
    result.geometry_.rows = rows;
    result.geometry_.cols = cols;
    result.geometry_.planes = {};
    if (geometry_.misfit.happened) return result;
    if (!within(row, rows, geometry_.rows) || !within(col, cols, geometry_.cols)) {
      result.geometry_.misfit = {true, row, col, rows, cols, geometry_.rows, geometry_.cols};
    } else if (rows > 0 && cols > 0) {
      const std::int64_t outer = L == Layout::row_major ? row : col;
      const std::int64_t inner = L == Layout::row_major ? col : row;
      const double distance = static_cast<double>(outer) * static_cast<double>(ld()) + static_cast<double>(inner);
      constexpr int packed = detail::packed_elements<std::remove_const_t<T>>;
      if (distance > detail::max_extent_bytes || distance < -detail::max_extent_bytes ||
          (outer * ld() + inner) % packed != 0) {
        result.geometry_.misfit = {true, row, col, rows, cols, geometry_.rows, geometry_.cols};
        return result;
      }
      if (data_ != nullptr) result.data_ += (outer * ld() + inner) / packed;
      if (geometry_.indirect) result.geometry_.offset += outer * ld() + inner;
    }
    return result;
  }

  friend TILEGEMM_HOST_DEVICE constexpr const detail::Geometry& geometry_of(const View& view) { return view.geometry_; }

 private:
  static TILEGEMM_HOST_DEVICE constexpr bool within(std::int64_t first, std::int64_t count, std::int64_t size) {
    return first >= 0 && count >= 0 && first <= size && count <= size - first;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr detail::Geometry with_option(MaskOption option) const {
    detail::Geometry geometry = geometry_;
    geometry.option = option;
    geometry.planes = {};
    return geometry;
  }

  T* data_ = nullptr;
  detail::Geometry geometry_ = {};
};

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::row_major> row_major(T* data, std::int64_t rows, std::int64_t cols,
                                                                    std::int64_t ld) {
  return {data, {.rows = rows, .cols = cols, .ld = ld}};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::row_major> row_major(T* data, std::int64_t rows, std::int64_t cols) {
  return row_major(data, rows, cols, cols);
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::col_major> col_major(T* data, std::int64_t rows, std::int64_t cols,
                                                                    std::int64_t ld) {
  return {data, {.rows = rows, .cols = cols, .ld = ld}};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::col_major> col_major(T* data, std::int64_t rows, std::int64_t cols) {
  return col_major(data, rows, cols, rows);
}

// A batch given as an array, in device memory, of `count` pointers to matrices.
template <class T>
struct PointerArray {
  T* const* pointers;
  std::int64_t count;
};

template <class T>
TILEGEMM_HOST_DEVICE constexpr PointerArray<T> pointer_array(T* const* pointers, std::int64_t count) {
  return {pointers, count};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::row_major> row_major(PointerArray<T> batch, std::int64_t rows,
                                                                    std::int64_t cols, std::int64_t ld) {
  return {nullptr,
          {.rows = rows,
           .cols = cols,
           .ld = ld,
           .batch_count = batch.count,
           .indirect = true,
           .pointers = static_cast<const void*>(batch.pointers)}};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::row_major> row_major(PointerArray<T> batch, std::int64_t rows,
                                                                    std::int64_t cols) {
  return row_major(batch, rows, cols, cols);
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::col_major> col_major(PointerArray<T> batch, std::int64_t rows,
                                                                    std::int64_t cols, std::int64_t ld) {
  return row_major(batch, cols, rows, ld).transposed();
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr View<T, Layout::col_major> col_major(PointerArray<T> batch, std::int64_t rows,
                                                                    std::int64_t cols) {
  return col_major(batch, rows, cols, rows);
}

namespace detail {

template <class T>
inline constexpr bool is_view = false;

template <class T, Layout L, Structure S, unsigned Indexing>
inline constexpr bool is_view<View<T, L, S, Indexing>> = true;

template <class T>
concept AnyView = is_view<T>;

// A dense view that is not grouped, gathered, scaled or symmetric.
template <class V>
concept PlainView = std::is_same_v<V, View<typename V::element_type, V::layout>>;

template <AnyView V>
using ValueOf = Canonical<typename V::element_type>;

}  // namespace detail
}  // namespace tilegemm
