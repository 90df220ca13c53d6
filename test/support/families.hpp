// Families of inputs that are hard on emulation, and the errors that a result has.
#pragma once

#include <vector>

#include "registry.hpp"
#include "trial.hpp"

namespace support {

// Entry (line, k) of A if `left`, or else of the transpose of B.
struct Site {
  bool left;
  int64_t line;
  int64_t k;
  int64_t depth;  // the product's k
  double range;   // of the type's exponents, as a multiple of float's
};

struct Family {
  std::string name;
  std::function<double(const Site&)> entry;
  bool underflows = false;  // so the bound holds only for sums that have a line's largest entry
};

// The first two are uniform and normal data.
const std::vector<Family>& input_families();
const Family& family_named(const std::string& name);

// Entries uniform(-1, 1) * exp(spread * normal).
Family log_normal(double spread);

void fill(const Product& product, const Family& family);

struct Errors {
  double largest;    // relative to |A| * |B|, in units of the type's rounding error
  double frobenius;  // relative to the result's norm
};

// Compares every `step`-th entry of C with a reference that has twice double's precision.
Errors errors_of(const Product& product, int64_t step);

// Runs the product once. Throws if it is refused.
tg::FallbackCounts count_fallbacks(const Runner& runner, Product product);

}  // namespace support
