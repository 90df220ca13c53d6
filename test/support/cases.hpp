// Seeded random products, and running one as a test.
#pragma once

#include <string>

#include "registry.hpp"
#include "trial.hpp"

namespace support {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(hash(seed)) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(hash(++state_) % static_cast<uint64_t>(limit)); }
  bool one_in(int64_t n) { return below(n) == 0; }
  int64_t log_uniform(int64_t low, int64_t high);

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

 private:
  uint64_t state_;
};

// Random sizes around the runner's tile, with at most `max_terms` multiplications.
Sizes random_sizes(const Runner& runner, Random& random, double max_terms);

// Random leading dimensions, offsets, strides, mask options, scalars and data.
Product random_product(const Runner& runner, Sizes sizes, Random& random);

// Packed matrices of small integers, with guard bands round C. A deeper k than the path allows is cut short, and the
// probing epilogue passes values on as they are.
Product exact_product(const Runner& runner, Sizes sizes);

// A test calls this and returns. If nothing fails, the program then ends with the status that CTest shows as skipped.
void skip_test(const char* reason);
bool any_test_skipped();

// For a kernel that this GPU or this build lacks. Throws if a GPU is required.
void skip_kernel(const char* reason);

// Runs a product. Empty if the result is right, or else the fault and the product.
std::string run_and_judge(const Runner& runner, Trial& trial, double max_terms = 2e10);
std::string run_and_judge(const Runner& runner, const Product& product);

// The registered runners whose kernels this device and this build can run. Throws if there are none.
const std::vector<Runner>& usable_runners();

}  // namespace support
