// What the environment asks of the drop-in. It is read once.
#pragma once

#include <cstdlib>
#include <string_view>

namespace drop_in {

struct Environment {
  static const Environment& get() {
    static const Environment environment;
    return environment;
  }

  static bool says(const char* name, std::string_view value) {
    const char* const found = std::getenv(name);
    return found != nullptr && found == value;
  }

  bool emulates = says("TILEGEMM_MATH", "emulated");
  bool checks = says("TILEGEMM_CHECK", "1");
  bool reports = checks || says("TILEGEMM_REPORT", "1");
  bool is_batch_invariant = says("TILEGEMM_BATCH_INVARIANT", "1");
  bool serves_all = is_batch_invariant || says("TILEGEMM_SERVE", "all");  // that it can, however slowly
};

}  // namespace drop_in
