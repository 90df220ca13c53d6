// Arithmetic on single numbers.
#pragma once

#include <cmath>

#include "tilegemm/core/config.hpp"

namespace tilegemm::detail::arch {

// Fused whatever the compiler's flags say.
TILEGEMM_DEVICE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
TILEGEMM_DEVICE double multiply_add(double a, double b, double c) { return fma(a, b, c); }

}  // namespace tilegemm::detail::arch
