// Check mode: a call runs on both libraries, and their results are compared on the host.
#pragma once

#include "serve.hpp"

namespace drop_in {

// Leaves the result of `serve`, and returns its verdict.
Verdict run_both(const char* routine, const Call& call, tilegemm::detail::FunctionRef<Verdict()> serve, PassOn pass_on);

}  // namespace drop_in
