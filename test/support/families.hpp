// Families of float inputs that are hard on emulation, and the errors that a result has.
#pragma once

#include <vector>

#include "trial.hpp"

namespace support {

struct Family {
  const char* name;
  // Entry (line, k) of A if `left`, or else of the transpose of B.
  double (*entry)(bool left, int64_t line, int64_t k);
};

// The first two are uniform and normal data.
const std::vector<Family>& input_families();

void fill(const Product& product, const Family& family);

struct Errors {
  double largest;    // relative to |A| * |B|, in units of 2^-24
  double frobenius;  // relative to the result's norm
};

// Of every `step`-th entry of C, against a reference of twice double's precision.
Errors errors_of(const Product& product, int64_t step);

}  // namespace support
