// Elements whose type is a run-time value, so that the checking code is compiled only once.
#pragma once

#include <tilegemm/core/scales.hpp>

#include "matrix.hpp"

namespace support {

// Returns visit(an object of a type of scales).
template <class Visit>
TILEGEMM_HOST_DEVICE auto with_scale_type(Element element, const Visit& visit) {
#if CUDART_VERSION >= 12080
  if (element == Element::e8m0) return visit(__nv_fp8_e8m0{});
#endif
  if (element == Element::e4m3) return visit(__nv_fp8_e4m3{});
  if (element == Element::f16) return visit(__half{});
  return element == Element::bf16 ? visit(__nv_bfloat16{}) : visit(0.0F);
}

// The same for a narrow type.
template <class Visit>
TILEGEMM_HOST_DEVICE auto with_narrow_type(Element element, const Visit& visit) {
  if (element == Element::e4m3) return visit(__nv_fp8_e4m3{});
  if (element == Element::e5m2) return visit(__nv_fp8_e5m2{});
  if (element == Element::u4) return visit(tg::u4{});
  if (element == Element::s4) return visit(tg::s4{});
  return element == Element::e2m1 ? visit(tg::e2m1{}) : visit(std::int8_t{});
}

TILEGEMM_HOST_DEVICE double get_small(Element element, const void* buffer, int64_t index) {
  using namespace tg::detail;
  if (!is_narrow(element)) {
    return with_scale_type(element, [&](auto type) {
      return double{Scales<decltype(type)>::value(static_cast<const decltype(type)*>(buffer)[index])};
    });
  }
  const auto* const bytes = static_cast<const uint8_t*>(buffer);
  const int code = is_four_bit(element) ? bytes[index / 2] >> index % 2 * 4 & 15 : bytes[index];
  return with_narrow_type(element, [&](auto type) { return Codes<decltype(type)>::decode(code); });
}

TILEGEMM_HOST_DEVICE Number get(Element element, const void* buffer, int64_t index) {
  // clang-format off
  switch (element) {
    case Element::f32: return static_cast<const float*>(buffer)[index];
    case Element::f64: return static_cast<const double*>(buffer)[index];
    case Element::c32: return Number(static_cast<const tg::detail::Complex<float>*>(buffer)[index]);
    case Element::c64: return static_cast<const Number*>(buffer)[index];
    case Element::s32: return static_cast<const std::int32_t*>(buffer)[index];
    case Element::s64: return static_cast<double>(static_cast<const int64_t*>(buffer)[index]);
    default:           return get_small(element, buffer, index);
  }
  // clang-format on
}

TILEGEMM_HOST_DEVICE void set_small(Element element, void* buffer, int64_t index, float value) {
  using namespace tg::detail;
  if (!is_narrow(element)) {
    return with_scale_type(
        element, [&](auto type) { static_cast<decltype(type)*>(buffer)[index] = Scales<decltype(type)>::fit(value); });
  }
  const int code = std::isnan(value)
                       ? 255
                       : with_narrow_type(element, [&](auto type) { return Codes<decltype(type)>::encode(value); });
  uint8_t& byte = static_cast<uint8_t*>(buffer)[is_four_bit(element) ? index / 2 : index];
  byte = !is_four_bit(element) ? code : index % 2 == 0 ? (byte & 0xF0) | (code & 15) : (byte & 15) | code << 4;
}

// Rounds to nearest. In a type that has no NaN, that is all ones.
TILEGEMM_HOST_DEVICE void set(Element element, void* buffer, int64_t index, Number value) {
  const auto integer = [&] { return std::isnan(value.re) ? -1 : static_cast<int64_t>(value.re); };
  // clang-format off
  switch (element) {
    case Element::f32: static_cast<float*>(buffer)[index] = static_cast<float>(value.re); break;
    case Element::f64: static_cast<double*>(buffer)[index] = value.re; break;
    case Element::c32: static_cast<tg::detail::Complex<float>*>(buffer)[index] = tg::detail::Complex<float>(value); break;
    case Element::c64: static_cast<Number*>(buffer)[index] = value; break;
    case Element::s32: static_cast<std::int32_t*>(buffer)[index] = static_cast<std::int32_t>(integer()); break;
    case Element::s64: static_cast<int64_t*>(buffer)[index] = integer(); break;
    default:           set_small(element, buffer, index, static_cast<float>(value.re));
  }
  // clang-format on
}

TILEGEMM_HOST_DEVICE Number get(const Matrix& matrix, int64_t index) {
  return get(matrix.element, matrix.buffer, index);
}

TILEGEMM_HOST_DEVICE void set(const Matrix& matrix, int64_t index, Number value) {
  set(matrix.element, matrix.buffer, index, value);
}

// `value` as such an element would hold it.
TILEGEMM_HOST_DEVICE Number rounded(Element element, Number value) {
  alignas(Number) char bytes[sizeof(Number)] = {};
  set(element, bytes, 0, value);
  return get(element, bytes, 0);
}

TILEGEMM_HOST_DEVICE double unit_roundoff(Element element) {
  if (element == Element::f16) return 0x1p-11;
  if (element == Element::bf16) return 0x1p-8;
  return element == Element::f64 || element == Element::c64 ? 0x1p-53 : 0x1p-24;
}

}  // namespace support
