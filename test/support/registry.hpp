// Every kernel path in the program. The files in kernels/ add to it, and tests run on all that they apply to.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <vector>

#include "form.hpp"

namespace support {

inline std::vector<Runner>& runners() {
  static std::vector<Runner> all;
  return all;
}

// Automatic choice for these types and views.
inline const Runner& automatic_runner(Element in, Form form, tg::Math math = tg::Math::native,
                                      bool float_output = false) {
  for (const Runner& runner : runners()) {
    if (runner.automatic && runner.blank.a.element == in && runner.form == form && runner.blank.math == math &&
        runner.blank.c.element == (float_output ? Element::f32 : in))
      return runner;
  }
  throw std::runtime_error("no such automatic call is registered in test/kernels");
}

struct Register {
  Register(std::initializer_list<Runner> more) : Register(std::vector(more)) {}
  explicit Register(const std::vector<Runner>& more) { runners().insert(runners().end(), more.begin(), more.end()); }
};

}  // namespace support
