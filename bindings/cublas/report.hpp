// The report that a process prints when it exits.
#pragma once

#include "call.hpp"

namespace drop_in {

// The difference between our result and cuBLAS's, at the entry where it is largest.
struct Difference {
  double size = 0;
  double bound = 0;  // 0 for a solve, whose error grows with its condition
  double largest_entry = 0;
};

void count_call(const char* routine, Verdict verdict, double work);
// Says once, for each routine and reason, that such a call has gone to cuBLAS.
void warn_of_variance(const char* routine, Verdict verdict);
void count_difference(const char* routine, const Difference& difference);

}  // namespace drop_in
