// Seeded random products, and running one as a test.
#pragma once

#include <string>

#include "describe.hpp"
#include "registry.hpp"
#include "trial.hpp"

namespace support {

// Random sizes around the runner's tile, with at most `max_terms` multiplications.
Sizes random_sizes(const Runner& runner, Random& random, double max_terms);

// Squares, skinny shapes in each direction, and batches of tiny matrices, with sides up to `largest`.
Sizes any_sizes(Random& random, double max_terms, int64_t largest = 8192);

// Random leading dimensions, offsets, strides, mask options, scalars and data.
Product random_product(const Runner& runner, Sizes sizes, Random& random);

// Packed matrices of small integers, with guard bands round C. A deeper k than the path allows is cut short, and the
// probing epilogue passes values on as they are.
Product exact_product(const Runner& runner, Sizes sizes);

// A test calls this and returns. If nothing fails, the program then ends with the status that CTest shows as skipped.
void skip_test(const char* reason);
bool any_test_skipped();

// Only the planner's own finding, that this GPU or this build cannot run a policy, is a reason to skip.
bool lacks_kernel(const tg::Plan& plan);

// Skips a test whose kernel this GPU or this build lacks. Throws if a GPU is required.
void skip_kernel(const char* reason);

// Runs a product. Empty if the result is right and the inputs are as they were, or else the fault and the product.
std::string run_and_judge(const Runner& runner, Trial& trial, double max_terms = 2e10);
std::string run_and_judge(const Runner& runner, const Product& product);

// The registered runners whose kernels this device and this build can run. Throws if there are none.
const std::vector<Runner>& usable_runners();

// Those of them whose products pass a test, such as &Product::is_plain. Throws if there are none.
std::vector<Runner> usable_runners(const std::function<bool(const Product&)>& takes_part);

// Reads a number from the environment.
int64_t setting(const char* name, int64_t otherwise);

}  // namespace support
