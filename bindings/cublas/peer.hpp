// What is known of cuBLAS's speed. A call is served only if its plan beats the best that cuBLAS ever does on its kind.
#pragma once

#include "steps.hpp"

namespace drop_in {

// Whether a product of so many terms is never served, whatever its type.
bool is_too_small(double terms);

// This needs no plan, so a call that fails it loses next to no time.
bool may_be_faster(const Call& call, bool emulates);

// Whether the current GPU is of the kind that cuBLAS and the planner have been timed on.
bool is_gpu_known();

bool is_faster(const Call& call, const Estimate& estimate);

}  // namespace drop_in
