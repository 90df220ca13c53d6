// What a call with narrow or scaled views must be at compile time.
#pragma once

#include "tilegemm/core/format.hpp"
#include "tilegemm/epilogue/links.hpp"

namespace tilegemm::detail {

template <class T>
concept Fp8 = std::is_same_v<T, __nv_fp8_e4m3> || std::is_same_v<T, __nv_fp8_e5m2>;

template <class T>
concept Wide16 = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

template <bool Report, class V>
constexpr bool check_destination() {
  // clang-format off
  TILEGEMM_RULE(Narrow<ValueOf<V>> && !is_interleaved<V>, "quantising writes FP8, int8_t, tg::u4, tg::s4 or tg::e2m1")
  TILEGEMM_RULE(V::structure == Structure::dense, "a quantised output must be dense")
  TILEGEMM_RULE(!std::is_const_v<typename V::element_type>, "a quantised output must not be a view of const elements")
  TILEGEMM_RULE(!is_gathered<V>, "a quantised output cannot be scattered")
  if constexpr (!is_scaled<V>) return true; else
  TILEGEMM_RULE(!is_gathered<decltype(V::scales)> && !is_gathered<decltype(V::zeros)>, "a quantised output's scales cannot be gathered")
  if constexpr (!computes_scales<V>) return true; else
  TILEGEMM_RULE(!is_grouped<V> || V::indexed_side == 1, "along a grouped side, scales are computed only for blocks of 1")
  TILEGEMM_RULE(!std::is_const_v<typename decltype(V::scales)::element_type>, "an autoscaled output's scales are written, so they must not be const")
  return true;
  // clang-format on
}

template <bool Report, class A, class B, class C, class Epilogue>
constexpr bool check_narrow_inputs() {
  using FA = typename FormatOf<A>::type;
  using FB = typename FormatOf<B, true>::type;
  using TA = ValueOf<A>;
  using TB = ValueOf<B>;
  using Out = ValueOf<C>;
  constexpr bool integers = std::is_same_v<TA, int8_t> && std::is_same_v<TB, int8_t>;
  constexpr bool bytes = integers || (Fp8<TA> && Fp8<TB>);
  constexpr auto fits = [](int depth, int least) { return depth == whole || (depth >= least && 128 % depth == 0); };
  // clang-format off
  TILEGEMM_RULE(!is_symmetric<A> && !is_symmetric<B>, "a product with narrow inputs takes no symmetric views")
  TILEGEMM_RULE(bytes || (Narrow<TA> && Wide16<TB>) || (Wide16<TA> && Narrow<TB>),
                "narrow inputs multiply as FP8 x FP8, as int8_t x int8_t, or as weights beside __half or __nv_bfloat16")
  TILEGEMM_RULE(!bytes || (fits(FA::block_depth, 128) && fits(FB::block_depth, 128) && !FA::has_zeros && !FB::has_zeros),
                "when both inputs have 8 bits, their blocks along k are 128 or tg::whole, and they have no zero points")
  TILEGEMM_RULE(fits(FA::block_depth, 16) && fits(FB::block_depth, 16), "the blocks of weights along k are 16, 32, 64, 128 or tg::whole")
  TILEGEMM_RULE(!is_interleaved<B> || FB::packed == 1 || B::layout == Layout::col_major, "interleaved four-bit views must be column-major")
  TILEGEMM_RULE((FA::packed == 1 || !is_gathered<A>) && (FB::packed == 1 || !is_gathered<B>), "four-bit views cannot be gathered")
  TILEGEMM_RULE((!std::is_same_v<Out, int32_t> || !is_gathered<C>), "an int32_t C cannot be scattered")
  TILEGEMM_RULE((!std::is_same_v<Out, int32_t> || (integers && !FA::has_scales && !FB::has_scales && !is_interleaved<B> &&
                                                   std::is_same_v<Epilogue, epilogue::Identity>)),
                "an int32_t C takes plain views of int8_t, and no epilogue")
  TILEGEMM_RULE((std::is_same_v<Out, int32_t> || std::is_same_v<Out, float> || Wide16<Out> || is_discarded<C>),
                "with narrow inputs C is float, __half, __nv_bfloat16 or quantised, or int32_t for int8_t")
  TILEGEMM_RULE(!std::is_const_v<typename C::element_type>, "C must not be a view of const elements")
  return true;
  // clang-format on
}

template <bool Report, class A, class C>
constexpr bool check_quantized_product() {
  using F = typename FormatOf<C>::type;
  // clang-format off
  TILEGEMM_RULES(check_destination, C)
  TILEGEMM_RULE(F::packed == 1 || !is_grouped<C>, "a product cannot write a grouped C of four bits")
  TILEGEMM_RULE(sizeof(ValueOf<A>) < 8, "a product of doubles or complex numbers cannot be quantised")
  TILEGEMM_RULE(!computes_scales<C> || (max_scale_side % F::block_lines == 0 && max_scale_side % F::block_depth == 0),
                "a product computes scales only for blocks whose sides divide 128; for others, use tg::quantize")
  return true;
  // clang-format on
}

}  // namespace tilegemm::detail
