// Every kernel path in the program. The files in kernels/ add to it, and tests run on all that they apply to.
#pragma once

#include <initializer_list>
#include <vector>

#include "form.hpp"

namespace support {

inline std::vector<Runner>& runners() {
  static std::vector<Runner> all;
  return all;
}

struct Register {
  Register(std::initializer_list<Runner> more) { runners().insert(runners().end(), more); }
};

}  // namespace support
