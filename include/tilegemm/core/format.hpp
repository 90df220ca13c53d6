// A narrow call's views in the form that the rest of the library knows: a format in the type, and erased scales.
#pragma once

#include "tilegemm/core/product.hpp"
#include "tilegemm/core/scaled_view.hpp"

namespace tilegemm::detail {

// What a kernel must know of a matrix of lines x k, or of an output's rows x columns. Without scales, S is void.
template <class T, class S = void, int BlockLines = whole, int BlockDepth = whole, bool Zeros = false,
          bool Halves = false>
struct Format {
  using Element = T;
  using ScaleType = S;
  static constexpr int block_lines = BlockLines;
  static constexpr int block_depth = BlockDepth;
  static constexpr bool has_scales = !std::is_void_v<S>;
  static constexpr bool has_zeros = Zeros;
  static constexpr bool interleaves = Halves;  // so the odd lines have scales of their own
  static constexpr bool varies_along_k = BlockDepth != whole;
  static constexpr int packed = packed_elements<T>;

  T element;  // which gives it the element's size
};

template <class T>
inline constexpr bool is_format = false;

template <class T, class S, int Lines, int Depth, bool Zeros, bool Halves>
inline constexpr bool is_format<Format<T, S, Lines, Depth, Zeros, Halves>> = true;

// A signature's inputs. An exact product's sums are integers, unsigned so that they may wrap.
template <class FormatA, class FormatB, bool Exact>
struct NarrowInputs {
  using A = FormatA;
  using B = FormatB;
  static constexpr bool are_bytes = sizeof(A) == 1 && sizeof(B) == 1;
  static constexpr bool are_integers = are_bytes && std::is_same_v<typename A::Element, std::int8_t>;

  B element;  // the size of B's, which may have to be joined
};

template <class T>
  requires is_format<T>
struct ElementTraits<T> : BuiltinTraits<float, false> {};

template <class A, class B, bool Exact>
struct ElementTraits<NarrowInputs<A, B, Exact>> : BuiltinTraits<std::conditional_t<Exact, uint32_t, float>, false> {};

template <class A, class B, class Out>
  requires is_format<A>
struct InputsOf<A, B, Out> : std::type_identity<NarrowInputs<A, B, std::is_same_v<Out, uint32_t>>> {
  static constexpr bool are_checked = true;
};

// A view that has been checked and erased already.
template <class F, Layout L, Structure S, unsigned Indexing>
struct Coded {
  using element_type = F;
  static constexpr Layout layout = L;
  static constexpr Structure structure = S;
  static constexpr unsigned indexing = Indexing;

  ErasedView erased;

  friend ErasedView erase(char /*name*/, const Coded& view) { return view.erased; }
};

template <class F, Layout L, Structure S, unsigned Indexing>
inline constexpr bool is_view<Coded<F, L, S, Indexing>> = true;

// Of a view that is not interleaved.
template <class V>
const Geometry& geometry_of_values(const V& view) {
  if constexpr (is_scaled<V>) {
    return geometry_of(view.values);
  } else {
    return geometry_of(view);
  }
}

template <class V>
MaskOption mask_option_of(const V& view) {
  if constexpr (V::structure == Structure::dense) {
    return MaskOption::none;
  } else {
    return geometry_of_values(view).option;
  }
}

// Of a user's view, or of its transpose.
template <class V, bool Transposed = false, bool Halves = false>
struct FormatOf : std::type_identity<Format<ValueOf<V>>> {};

template <class V, bool Transposed, bool Halves>
  requires is_scaled<V>
struct FormatOf<V, Transposed, Halves>
    : std::type_identity<Format<ValueOf<V>, ValueOf<decltype(V::scales)>, Transposed ? V::block_cols : V::block_rows,
                                Transposed ? V::block_rows : V::block_cols, V::has_zeros, Halves>> {};

template <class Half, bool Transposed>
struct FormatOf<Interleaved<Half>, Transposed, false> : FormatOf<Half, Transposed, true> {};

}  // namespace tilegemm::detail
