// The two ways to name kernels: by their math, or by a policy.
#pragma once

#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

struct Selection {
  Policy policy;  // under automatic choice only its math counts
  bool is_automatic = true;
  bool compiles_on_demand = false;  // so a kernel in the table costs nothing until it is chosen

  friend constexpr bool operator==(const Selection&, const Selection&) = default;
};

template <Math M>
struct Automatic {
  static constexpr Selection value{{.math = M}};
};

template <Policy P>
struct Explicit {
  static constexpr Selection value{P, false};
};

}  // namespace tilegemm::detail
