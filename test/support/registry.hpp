// Every kernel path in the program. The files in paths/ and header_only/ add to it, and tests run on all that they
// apply to.
#pragma once

#include <functional>
#include <stdexcept>
#include <tilegemm/plan/plan.hpp>

#include "form.hpp"
#include "memory.hpp"

namespace support {

// A path: a kind of call, a choice of kernel, and where that kernel comes from.
struct Runner {
  Product blank;
  Form form = 0;  // if it has one
  bool automatic = false;
  tg::Policy policy = {};  // unless automatic
  bool is_header_only = false;
  std::function<tg::Status(const Product&)> run = {};
  std::function<tg::Plan(const Product&)> plan = {};
  // Runs one of the options that automatic choice has.
  std::function<tg::Status(const Product&, const tg::detail::Candidate&)> run_as = {};
  // tg::testing::reference on the same typed arguments, if this is header-only and on the host.
  std::function<tg::Status(const Product&)> define = {};
  // Prepares A or else B in memory that the result owns. Null unless the math emulates.
  std::function<Buffer(Product&, bool of_a)> prepare = {};

  [[nodiscard]] bool is_masked() const {
    constexpr tg::Structure dense = tg::Structure::dense;
    return blank.a.structure != dense || blank.b.structure != dense || blank.c.structure != dense;
  }

  [[nodiscard]] int64_t max_k() const {
    return policy.engine == tg::Engine::small_k || policy.engine == tg::Engine::panel ? policy.block.k : INT32_MAX;
  }

  // Returns a product of about these sizes, with no padding.
  [[nodiscard]] Product product(Sizes sizes) const {
    Product p = blank;
    p.resize(sizes);
    p.make_legal();
    return p;
  }
};

inline std::vector<Runner>& runners() {
  static std::vector<Runner> all;
  return all;
}

// Automatic choice for these types and views, from the headers.
inline const Runner& automatic_runner(Element in, Form form, tg::Math math = tg::Math::native,
                                      bool float_output = false) {
  for (const Runner& runner : runners()) {
    if (runner.automatic && runner.is_header_only && runner.blank.a.element == in && runner.form == form &&
        runner.blank.math == math && runner.blank.c.element == (float_output ? Element::f32 : in))
      return runner;
  }
  throw std::runtime_error("no such automatic call is registered in test/header_only");
}

struct Register {
  Register(std::initializer_list<Runner> more) : Register(std::vector(more)) {}
  explicit Register(const std::vector<Runner>& more) { runners().insert(runners().end(), more.begin(), more.end()); }
};

}  // namespace support
