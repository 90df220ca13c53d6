// What a cuBLAS handle says about its next call.
#pragma once

#include <cublas_v2.h>

#include "call.hpp"

namespace drop_in {

// Fills in the call's setting, refuses a math mode that rules the type out, and returns whether the factors are in
// device memory.
bool read_handle(Call& call, cublasHandle_t handle, int32_t input_type);

}  // namespace drop_in
