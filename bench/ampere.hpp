// The paths whose code is for sm_80.
#pragma once

#include "support/registry.hpp"

namespace bench {

inline std::vector<support::Runner>& ampere_runners() {
  static std::vector<support::Runner> all;  // empty unless ampere.cu is linked
  return all;
}

}  // namespace bench
