// Which inputs each kind of math has a method for.
#pragma once

#include "tilegemm/core/element_type.hpp"
#include "tilegemm/core/math.hpp"
#include "tilegemm/core/rule.hpp"

namespace tilegemm::detail {

template <int Report>
constexpr Flaw check_math(ElementType a, ElementType b, Math math) {
  TILEGEMM_RULE(math == Math::native || (math == Math::tf32 && a == ElementType::f32) ||
                    (math == Math::emulated && is_wide(a) && !is_16_bit(a)) ||
                    (math == Math::fp8_fast_sum && is_fp8(a) && is_fp8(b)),
                "Math::tf32 is for float inputs, Math::emulated for float and double, real or complex, and "
                "Math::fp8_fast_sum for FP8 x FP8");
  return {};
}

}  // namespace tilegemm::detail
