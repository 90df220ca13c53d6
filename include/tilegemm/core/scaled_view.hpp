// Views with a scale, and perhaps a zero point, for each block of their entries.
#pragma once

#include "tilegemm/core/scales.hpp"
#include "tilegemm/core/view_spec.hpp"

namespace tilegemm {

namespace detail {

struct NoZeros {
  [[nodiscard]] constexpr NoZeros transposed() const { return *this; }
};

// Entry (i, j) is (values(i, j) - zeros(i / Rows, j / Cols)) * scales(i / Rows, j / Cols).
template <int Rows, int Cols, class Values, class ScaleView, class Zeros, bool Automatic>
struct ScaledView {
  using ValuesView = Values;
  using ScalesView = ScaleView;
  using ZerosView = Zeros;
  using element_type = typename Values::element_type;
  static constexpr Layout layout = Values::layout;
  static constexpr Structure structure = Values::structure;
  static constexpr unsigned indexing = indexing_of<Values>;
  static constexpr int block_rows = Rows;
  static constexpr int block_cols = Cols;
  static constexpr bool has_zeros = !std::is_same_v<Zeros, NoZeros>;
  // As a destination it has its scales computed and written.
  static constexpr bool is_automatic = Automatic;

  static_assert(Rows > 0 && Cols > 0, "tilegemm: a scale's block must have positive sides, or tg::whole");
  static constexpr int indexed_side = (indexing & on_cols) != 0 ? Cols : Rows;
  static_assert(indexing == 0 || indexed_side == 1 || indexed_side == whole,
                "tilegemm: along a grouped or gathered side a scale's block is 1 or tg::whole");
  static_assert(Narrow<ValueOf<Values>>,
                "tilegemm: a scaled view's elements must be FP8, int8_t, tg::u4, tg::s4 or tg::e2m1");
  static_assert(
      Scale<ValueOf<ScaleView>> && ScaleView::structure == Structure::dense,
      "tilegemm: scales must be a dense view of float, __half, __nv_bfloat16, __nv_fp8_e4m3 or __nv_fp8_e8m0");

  Values values;
  ScaleView scales;
  Zeros zeros;

  [[nodiscard]] constexpr std::int64_t rows() const { return values.rows(); }
  [[nodiscard]] constexpr std::int64_t cols() const { return values.cols(); }
  [[nodiscard]] constexpr std::int64_t batch_count() const { return values.batch_count(); }

  [[nodiscard]] constexpr auto transposed() const {
    return ScaledView<Cols, Rows, decltype(values.transposed()), decltype(scales.transposed()),
                      decltype(zeros.transposed()), Automatic>{values.transposed(), scales.transposed(),
                                                               zeros.transposed()};
  }
};

template <int Rows, int Cols, class Values, class ScaleView, class Zeros, bool Automatic>
inline constexpr bool is_view<ScaledView<Rows, Cols, Values, ScaleView, Zeros, Automatic>> = true;

template <class V>
inline constexpr bool computes_scales = requires { requires V::is_automatic; };

}  // namespace detail

template <int Rows, int Cols, detail::AnyView Values, detail::AnyView ScaleView>
constexpr auto scaled(const Values& values, const ScaleView& scales) {
  return detail::ScaledView<Rows, Cols, Values, ScaleView, detail::NoZeros, false>{values, scales, {}};
}

template <int Rows, int Cols, detail::AnyView Values, detail::AnyView ScaleView, detail::AnyView Zeros>
constexpr auto scaled(const Values& values, const ScaleView& scales, const Zeros& zeros) {
  static_assert(
      std::is_same_v<detail::ValueOf<Zeros>, detail::ValueOf<ScaleView>> && Zeros::structure == Structure::dense,
      "tilegemm: zero points must be a dense view of the scales' type");
  return detail::ScaledView<Rows, Cols, Values, ScaleView, Zeros, false>{values, scales, zeros};
}

template <int Rows, int Cols, detail::AnyView Values, detail::AnyView ScaleView>
constexpr auto autoscaled(const Values& values, const ScaleView& scales) {
  return detail::ScaledView<Rows, Cols, Values, ScaleView, detail::NoZeros, true>{values, scales, {}};
}

// A B whose columns alternate between two scaled views, each with its own scales.
template <detail::AnyView Even, detail::AnyView Odd>
  requires detail::HasScales<Even>
constexpr detail::Interleaved<Even> interleaved(const Even& even, const Odd& odd) {
  constexpr bool alike = std::is_same_v<Even, Odd> && Even::structure == Structure::dense && Even::indexing == 0 &&
                         !detail::is_gathered<decltype(Even::scales)> && !detail::is_gathered<decltype(Even::zeros)>;
  static_assert(alike, "tilegemm: interleaved takes two dense scaled views of one type, neither grouped nor gathered");
  detail::Interleaved<Even> view;
  if constexpr (alike) view = {even, odd};
  return view;
}

}  // namespace tilegemm
