// The report that a process prints when it exits.
#pragma once

#include "call.hpp"
#include "difference.hpp"

namespace drop_in {

void count_call(const char* routine, Verdict verdict, double work);
// Says once, for each routine and reason, that such a call has gone to cuBLAS.
void warn_of_variance(const char* routine, Verdict verdict);
void count_difference(const char* routine, const Difference& difference);

}  // namespace drop_in
