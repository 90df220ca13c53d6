#define CATCH_CONFIG_RUNNER
#include "catch.hpp"

#include <cstdio>

#include "cases.hpp"

int main(int argc, char** argv) try {
  if (const char* reason = support::why_unavailable()) {
    support::skip_all((std::string("these tests need a GPU: ") + reason).c_str());
  }
  return Catch::Session().run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
