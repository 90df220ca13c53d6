// The names that paths are written in. A path is one line in a file here. Every product and hazard test then runs on
// it, in the simulator and on the GPU.
#pragma once

#include <cuda_runtime_api.h>

#include "support/erased.hpp"

namespace paths {

using namespace support;
using namespace support::links;
using enum tg::detail::ElementType;
using enum tg::Engine;
using enum tg::Math;
using tg::whole;
using Op = ReductionOp;

// Older toolkits lack e8m0.
inline constexpr Element power_of_two = CUDART_VERSION >= 12080 ? e8m0 : e4m3;

}  // namespace paths
