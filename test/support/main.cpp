#define CATCH_CONFIG_RUNNER
#include "catch.hpp"

#include <cstdio>

#include "cases.hpp"

int main(int argc, char** argv) try {
  if (const char* reason = support::why_unavailable()) {
    support::skip_test((std::string("these tests need a GPU: ") + reason).c_str());
  } else if (Catch::Session().run(argc, argv) != 0) {
    return 1;
  }
  return support::any_test_skipped() ? 77 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
