// Views that are not one matrix in memory.
#pragma once

#include "tilegemm/core/view.hpp"

namespace tilegemm {
namespace detail {

struct Discarded {};

template <class Half>
struct Interleaved {
  using HalfView = Half;
  using element_type = typename Half::element_type;
  static constexpr Layout layout = Half::layout;
  static constexpr Structure structure = Structure::dense;

  Half even;
  Half odd;

  [[nodiscard]] constexpr std::int64_t rows() const { return even.rows(); }
  [[nodiscard]] constexpr std::int64_t cols() const { return even.cols() + odd.cols(); }
  [[nodiscard]] constexpr std::int64_t batch_count() const { return even.batch_count(); }
};

template <class Half>
inline constexpr bool is_view<Interleaved<Half>> = true;

template <class V>
inline constexpr bool is_interleaved = false;

template <class Half>
inline constexpr bool is_interleaved<Interleaved<Half>> = true;

// A symmetric or Hermitian input. Its geometry says which half is stored.
template <class T, Layout L>
class Symmetric {
 public:
  using element_type = T;
  static constexpr Layout layout = L;
  static constexpr Structure structure = Structure::dense;

  constexpr explicit Symmetric(const View<T, L>& whole) : whole_(whole) {}

  [[nodiscard]] constexpr T* data() const { return whole_.data(); }
  [[nodiscard]] constexpr std::int64_t rows() const { return whole_.rows(); }
  [[nodiscard]] constexpr std::int64_t cols() const { return whole_.cols(); }
  [[nodiscard]] constexpr std::int64_t batch_count() const { return whole_.batch_count(); }
  [[nodiscard]] constexpr auto transposed() const { return Symmetric<T, flipped(L)>(whole_.transposed()); }
  [[nodiscard]] constexpr Symmetric conjugated() const { return Symmetric(whole_.conjugated()); }
  [[nodiscard]] constexpr Symmetric batched(std::int64_t count, std::int64_t stride) const {
    return Symmetric(whole_.batched(count, stride));
  }

  friend constexpr const Geometry& geometry_of(const Symmetric& view) { return geometry_of(view.whole_); }

 private:
  View<T, L> whole_;
};

template <class T, Layout L>
inline constexpr bool is_view<Symmetric<T, L>> = true;

template <class V>
inline constexpr bool is_symmetric = false;

template <class T, Layout L>
inline constexpr bool is_symmetric<Symmetric<T, L>> = true;

template <class V>
constexpr auto mirrored(const V& half, bool hermitian) {
  static_assert(V::structure != Structure::dense,
                "tilegemm: symmetric and hermitian take the stored half: a view's lower() or upper()");
  Geometry geometry = geometry_of(half);
  geometry.symmetry = {V::structure, geometry.option, hermitian};
  geometry.option = MaskOption::none;
  geometry.planes = {};
  return Symmetric<typename V::element_type, V::layout>({half.data(), geometry});
}

// An A for which a call computes A * B + transpose(A * B). It is a square product of unbatched 16-bit views, in which k
// runs through the memory of both or of neither.
template <class V>
struct BothWays : V {
  using V::V;
};

// The largest k for which two terms side by side, padded to whole vectors, still fit an int.
inline constexpr int max_both_ways_k = (1 << 30) - 8;

template <class V>
inline constexpr bool is_view<BothWays<V>> = true;

template <class V>
inline constexpr bool goes_both_ways = false;

template <class V>
inline constexpr bool goes_both_ways<BothWays<V>> = true;

template <class V>
constexpr BothWays<V> both_ways(const V& view) {
  Geometry geometry = geometry_of(view);
  geometry.both_ways = true;
  return {view.data(), geometry};
}

template <class V>
inline constexpr bool is_discarded = std::is_same_v<typename V::element_type, Discarded>;

}  // namespace detail

// A C that is never stored, for an epilogue that has outputs of its own. It takes batches and masks as any view does.
constexpr View<detail::Discarded, Layout::row_major> discard(std::int64_t rows, std::int64_t cols) {
  return row_major<detail::Discarded>(nullptr, rows, cols);
}

// An input whose other half is the transpose of this one, and is not read.
template <detail::AnyView V>
constexpr auto symmetric(const V& half) {
  return detail::mirrored(half, false);
}

// The same with the conjugate transpose. The imaginary parts of the diagonal count as zeros.
template <detail::AnyView V>
constexpr auto hermitian(const V& half) {
  return detail::mirrored(half, true);
}

// A B whose column 2j is even's column j, and whose column 2j + 1 is odd's.
template <detail::AnyView Even, detail::AnyView Odd>
constexpr auto interleaved(const Even& even, const Odd& odd) {
  using Half = View<const typename Even::element_type, Even::layout>;
  constexpr bool alike = std::is_convertible_v<Even, Half> && std::is_convertible_v<Odd, Half>;
  static_assert(
      alike,
      "tilegemm: interleaved takes two dense views of one element type and layout, neither grouped nor gathered");
  detail::Interleaved<Half> view;
  if constexpr (alike) view = {even, odd};
  return view;
}

}  // namespace tilegemm
