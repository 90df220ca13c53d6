// What a view's type says, as a value.
#pragma once

#include "tilegemm/core/virtual_views.hpp"

namespace tilegemm {

// As the side of a block of scales, this stands for the whole side of the matrix.
inline constexpr int whole = INT32_MAX;

namespace detail {

// The elements and scales of a matrix of lines x k, or of a view's rows x columns.
struct Format {
  ElementType element = ElementType::none;
  ElementType scale = ElementType::none;
  int block_lines = whole;
  int block_depth = whole;
  bool has_zeros = false;
  bool interleaves = false;  // so the odd lines have scales of their own

  friend constexpr bool operator==(const Format&, const Format&) = default;

  [[nodiscard]] constexpr bool has_scales() const { return scale != ElementType::none; }
  [[nodiscard]] constexpr bool varies_along_k() const { return block_depth != whole; }
  [[nodiscard]] constexpr int packed() const { return is_four_bit(element) ? 2 : 1; }

  [[nodiscard]] constexpr Format transposed() const {
    return {element, scale, block_depth, block_lines, has_zeros, interleaves};
  }
};

struct ViewSpec {
  Format format;  // a discarded C has no element type
  Layout layout = Layout::row_major;
  Structure structure = Structure::dense;
  unsigned indexing = 0;
  bool is_const = false;
  bool is_symmetric = false;
  bool goes_both_ways = false;
  bool is_interleaved = false;
  bool computes_scales = false;
  bool has_const_scales = false;
  bool has_gathered_scales = false;  // its scales or its zero points are gathered

  friend constexpr bool operator==(const ViewSpec&, const ViewSpec&) = default;

  [[nodiscard]] constexpr ElementType element() const { return format.element; }
  [[nodiscard]] constexpr bool is_dense() const { return structure == Structure::dense; }
  [[nodiscard]] constexpr bool is_discarded() const { return element() == ElementType::none; }
  [[nodiscard]] constexpr bool is_grouped() const { return (indexing & by_groups) != 0; }
  [[nodiscard]] constexpr bool is_gathered() const { return (indexing & by_gather) != 0; }
  [[nodiscard]] constexpr bool is_indexed() const { return indexing != 0 || has_gathered_scales; }
  [[nodiscard]] constexpr bool groups_cols() const { return is_grouped() && (indexing & on_cols) != 0; }
  [[nodiscard]] constexpr bool groups_rows() const { return is_grouped() && !groups_cols(); }

  [[nodiscard]] constexpr bool gathers_rows_of_memory() const {
    return is_gathered() && ((indexing & on_cols) != 0) == (layout == Layout::col_major);
  }

  // The side of a scale's block along the side that is grouped or gathered.
  [[nodiscard]] constexpr int indexed_block() const {
    return (indexing & on_cols) != 0 ? format.block_depth : format.block_lines;
  }
};

template <>
inline constexpr ElementType element_type_of<Discarded> = ElementType::none;

template <class V>
concept HasScales = requires { typename V::ScalesView; };

template <AnyView V>
constexpr ViewSpec spec_of_view() {
  ViewSpec spec;
  if constexpr (is_interleaved<V>) {
    spec = spec_of_view<typename V::HalfView>();
    spec.format.interleaves = spec.format.has_scales();
  } else if constexpr (HasScales<V>) {
    using Scales = typename V::ScalesView;
    spec = spec_of_view<typename V::ValuesView>();
    spec.format = {spec.element(), element_type_of<ValueOf<Scales>>, V::block_rows, V::block_cols, V::has_zeros};
    spec.computes_scales = V::is_automatic;
    spec.has_const_scales = std::is_const_v<typename Scales::element_type>;
    spec.has_gathered_scales = is_gathered<Scales> || is_gathered<typename V::ZerosView>;
  } else {
    spec = {{element_type_of<ValueOf<V>>},
            V::layout,
            V::structure,
            indexing_of<V>,
            std::is_const_v<typename V::element_type>,
            is_symmetric<V>,
            goes_both_ways<V>};
  }
  spec.is_interleaved = is_interleaved<V>;
  return spec;
}

template <AnyView V>
inline constexpr ViewSpec spec_of = spec_of_view<V>();

constexpr Cut cut_of(const ViewSpec& a, const ViewSpec& b) {
  return a.groups_rows() ? Cut::m : a.groups_cols() ? Cut::k : b.is_grouped() ? Cut::n : Cut::none;
}

}  // namespace detail
}  // namespace tilegemm
