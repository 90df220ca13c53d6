// Element types as values.
#pragma once

#include "tilegemm/core/element.hpp"

// narrow.cuh completes these, which spares other files the compile time.
struct __nv_fp8_e4m3;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
struct __nv_fp8_e5m2;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
struct __nv_fp8_e8m0;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace tilegemm {

// Each is a byte that holds two elements, the low half first. Their views count sizes and strides in elements.
enum class u4 : std::uint8_t {};
enum class s4 : std::uint8_t {};
enum class e2m1 : std::uint8_t {};

namespace detail {

// Each type's name, its C++ type and its bytes. The order is that of the C interface.
// clang-format off
#define TILEGEMM_ELEMENT_TYPES(row) \
  row(none, void, 1)                \
  row(f16, __half, 2)               \
  row(bf16, __nv_bfloat16, 2)       \
  row(f32, float, 4)                \
  row(f64, double, 8)               \
  row(c32, Complex<float>, 8)       \
  row(c64, Complex<double>, 16)     \
  row(e4m3, __nv_fp8_e4m3, 1)       \
  row(e5m2, __nv_fp8_e5m2, 1)       \
  row(e8m0, __nv_fp8_e8m0, 1)       \
  row(s8, std::int8_t, 1)           \
  row(u4, tilegemm::u4, 1)          \
  row(s4, tilegemm::s4, 1)          \
  row(e2m1, tilegemm::e2m1, 1)      \
  row(s32, std::int32_t, 4)         \
  row(s64, std::int64_t, 8)         \
  row(u32, std::uint32_t, 4)
// clang-format on

#define TILEGEMM_ROW(name, Type, bytes) name,
enum class ElementType { TILEGEMM_ELEMENT_TYPES(TILEGEMM_ROW) other };
#undef TILEGEMM_ROW

template <class T>
inline constexpr ElementType element_type_of = ElementType::other;

template <ElementType E>
struct ElementRow;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define TILEGEMM_ROW(name, Type, bytes)                                   \
  template <>                                                             \
  inline constexpr ElementType element_type_of<Type> = ElementType::name; \
  template <>                                                             \
  struct ElementRow<ElementType::name> : std::type_identity<Type> {};
// NOLINTEND(bugprone-macro-parentheses)
TILEGEMM_ELEMENT_TYPES(TILEGEMM_ROW)
#undef TILEGEMM_ROW

template <ElementType E>
using TypeOf = typename ElementRow<E>::type;

TILEGEMM_HOST_DEVICE constexpr int element_bytes(ElementType type) {
#define TILEGEMM_ROW(name, Type, bytes) bytes,
  constexpr int sizes[] = {TILEGEMM_ELEMENT_TYPES(TILEGEMM_ROW) 4};
#undef TILEGEMM_ROW
  return sizes[static_cast<int>(type)];
}

TILEGEMM_HOST_DEVICE constexpr bool is_16_bit(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16;
}
TILEGEMM_HOST_DEVICE constexpr bool is_complex(ElementType type) {
  return type == ElementType::c32 || type == ElementType::c64;
}
TILEGEMM_HOST_DEVICE constexpr bool is_fp8(ElementType type) {
  return type == ElementType::e4m3 || type == ElementType::e5m2;
}
TILEGEMM_HOST_DEVICE constexpr bool is_four_bit(ElementType type) {
  return type >= ElementType::u4 && type <= ElementType::e2m1;
}
TILEGEMM_HOST_DEVICE constexpr bool is_narrow(ElementType type) {
  return is_fp8(type) || type == ElementType::s8 || is_four_bit(type);
}

// A real or complex number of 16 bits or more.
TILEGEMM_HOST_DEVICE constexpr bool is_wide(ElementType type) {
  return type >= ElementType::f16 && type <= ElementType::c64;
}

constexpr bool is_scale(ElementType type) {
  return is_16_bit(type) || type == ElementType::f32 || type == ElementType::e4m3 || type == ElementType::e8m0;
}

// The type of alpha, beta and the sums for such inputs.
constexpr ElementType scalar_of(ElementType type) {
  return is_wide(type) && !is_16_bit(type) ? type : ElementType::f32;
}

}  // namespace detail
}  // namespace tilegemm
