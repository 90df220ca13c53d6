// A Format as the type that narrow kernels take.
#pragma once

#include "tilegemm/core/scales.hpp"
#include "tilegemm/core/view_spec.hpp"

namespace tilegemm::detail {

// Without scales, S is void.
template <class T, class S, int BlockLines, int BlockDepth, bool Zeros, bool Halves>
struct TypedFormat {
  using Element = T;
  using ScaleType = S;
  static constexpr int block_lines = BlockLines;
  static constexpr int block_depth = BlockDepth;
  static constexpr bool has_scales = !std::is_void_v<S>;
  static constexpr bool has_zeros = Zeros;
  static constexpr bool interleaves = Halves;
  static constexpr bool varies_along_k = BlockDepth != whole;
  static constexpr int packed = packed_elements<T>;
};

template <Format F>
struct FormatFor
    : std::type_identity<
          TypedFormat<TypeOf<F.element>, TypeOf<F.scale>, F.block_lines, F.block_depth, F.has_zeros, F.interleaves>> {};

// GCC 12 crashes on an alias that reads the members of a computed argument itself.
template <Format F>
using FormatOf = typename FormatFor<F>::type;

}  // namespace tilegemm::detail
