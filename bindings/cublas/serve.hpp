// The one path of every intercepted call.
#pragma once

#include <cublas_v2.h>

#include "call.hpp"
#include "tilegemm/core/function_ref.hpp"

namespace drop_in {

// Makes the call on the real library.
using PassOn = tilegemm::detail::FunctionRef<cublasStatus_t()>;

// Whether a product of at most so many terms goes to the real library before its arguments are read. Reading them would
// slow a loop of small products down.
bool passes_unread(double terms);

cublasStatus_t serve_or_pass_on(const char* routine, const Call& call, PassOn pass_on);

}  // namespace drop_in
