// cuBLASLt's 8-bit products.
#pragma once

#include <functional>

#include "calls.hpp"

namespace bench {

enum class NarrowPeer { bfloat16, one_scale, line_scales, block_scales, integers, roofline };

// Runs cuBLASLt's first choice of kernel, without fast accumulation. B must be column-major.
std::function<void(cudaStream_t)> cublaslt_product(const NarrowProduct& p, NarrowPeer peer);

}  // namespace bench
