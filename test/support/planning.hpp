// What a path needs of the planner, wherever its kernels come from.
#pragma once

#include <tilegemm/runtime/run.hpp>

#include "registry.hpp"

namespace support {

// These two describe a path, but give it no kernels yet.
inline Runner path_for(tg::Math math, const Product& blank) {
  Runner path{blank, 0, true, {.math = math}};
  path.blank.math = math;
  return path;
}

inline Runner path_for(const tg::Policy& policy, const Product& blank) {
  Runner path = path_for(policy.math, blank);
  const tg::detail::Signature signature{{blank.a.element}, {blank.b.element}};
  path.automatic = false;
  path.policy =
      with_method(signature, policy.math, [&](auto method) { return method.with_defaults(policy, signature); });
  return path;
}

// An Action that runs one of the options that automatic choice has.
inline auto forcing(const tg::detail::Candidate& option) {
  using namespace tilegemm::detail;
  return [&option](tg::Plan& plan, const Arguments& arguments, const Program& program, Device& device) {
    const auto product = product_of(arguments, program.signature);
    TILEGEMM_TRY(plan_among(only(option), plan, product, arguments.options, device));
    return run_plan(plan, product, arguments.options.workspace, device);
  };
}

}  // namespace support
