// NVRTC has no standard library. This is as much of one as the kernels use, and it stands for each standard header.
#pragma once

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;

#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL
#define INT64_MIN (-INT64_MAX - 1)
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define INFINITY __builtin_bit_cast(float, 0x7F800000U)
#define NAN __builtin_bit_cast(float, 0x7FC00000U)
#define __assert_fail(message, file, line, function) __assertfail(message, file, line, function, 1)

// clang-format off
namespace std {

using ::int8_t, ::uint8_t, ::int16_t, ::uint16_t, ::int32_t, ::uint32_t, ::int64_t, ::uint64_t, ::uintptr_t, ::size_t;
using ::abs, ::copysign, ::fabs, ::fma, ::fmax, ::fmin, ::ilogb, ::isfinite, ::isinf, ::isnan, ::ldexp, ::log, ::memcpy, ::rint, ::scalbn, ::signbit, ::sqrt;
// For a user's functor.
using ::acos, ::asin, ::atan, ::atan2, ::cbrt, ::ceil, ::cos, ::cosh, ::erf, ::erfc, ::exp, ::exp2, ::expm1, ::floor, ::fmod, ::hypot, ::log10, ::log1p, ::log2, ::pow, ::round, ::sin, ::sinh, ::tan, ::tanh, ::trunc;

template <class T> struct type_identity { using type = T; };
template <class T, T Value> struct integral_constant {
  static constexpr T value = Value;
  constexpr operator T() const { return Value; }
  constexpr T operator()() const { return Value; }
};
template <bool Value> using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <bool Condition, class Then, class Else> struct conditional : type_identity<Then> {};
template <class Then, class Else> struct conditional<false, Then, Else> : type_identity<Else> {};
template <bool Condition, class Then, class Else> using conditional_t = typename conditional<Condition, Then, Else>::type;

template <class T> struct remove_const : type_identity<T> {};
template <class T> struct remove_const<const T> : type_identity<T> {};
template <class T> struct remove_reference : type_identity<T> {};
template <class T> struct remove_reference<T&> : type_identity<T> {};
template <class T> struct remove_reference<T&&> : type_identity<T> {};
template <class T> using remove_const_t = typename remove_const<T>::type;
template <class T> using remove_cv_t = remove_const_t<T>;
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <class T> using make_unsigned_t = conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T, class U> inline constexpr bool is_same_v = false;
template <class T> inline constexpr bool is_same_v<T, T> = true;
template <class T, class... Others> inline constexpr bool is_one_of = (is_same_v<remove_cv_t<T>, Others> || ...);
template <class T> inline constexpr bool is_const_v = !is_same_v<T, remove_const_t<T>>;
template <class T> inline constexpr bool is_void_v = is_one_of<T, void>;
template <class T> inline constexpr bool is_floating_point_v = is_one_of<T, float, double>;
template <class T> inline constexpr bool is_unsigned_v = is_one_of<T, bool, uint8_t, uint16_t, uint32_t, uint64_t, unsigned long long>;
template <class T> inline constexpr bool is_signed_v = is_floating_point_v<T> || is_one_of<T, char, int8_t, int16_t, int32_t, int64_t, long long>;
template <class T> inline constexpr bool is_arithmetic_v = is_signed_v<T> || is_unsigned_v<T>;
template <class T> inline constexpr bool is_integral_v = is_arithmetic_v<T> && !is_floating_point_v<T>;
template <class T> inline constexpr bool is_trivially_copyable_v = __is_trivially_copyable(T);

template <class T> T&& declval();
template <class From, class To> inline constexpr bool is_convertible_v = requires(void (*take)(To)) { take(declval<From>()); };
template <class T, class U> concept same_as = is_same_v<T, U>;
template <class From, class To> concept convertible_to = is_convertible_v<From, To>;

template <class T, class U> using common_type_t = remove_cvref_t<decltype(true ? declval<T>() : declval<U>())>;

constexpr int bit_width(uint64_t x) { return x == 0 ? 0 : 1 + bit_width(x >> 1); }

}  // namespace std
// clang-format on
