// TILEGEMM_TUNE=1: automatic choice by timing, the first time that a product is met.
#pragma once

#include "kernel_source.hpp"
#include "tilegemm/runtime/run.hpp"

namespace tilegemm::detail {

bool is_tuning_on();

// An Action in place of plan_and_run, or else of plan_only. A plan times nothing, but knows of earlier winners.
struct TunedAction {
  const LinkTypes& links;
  bool runs;

  Status operator()(Plan& plan, Arguments& arguments, const Program& program, Device& device) const;
};

}  // namespace tilegemm::detail
