#define CATCH_CONFIG_RUNNER
#include <cstdio>

#include "catch.hpp"
#include "trial.hpp"

int main(int argc, char** argv) {
  if (const char* reason = support::why_unavailable()) {
    std::printf("Skipped: these tests need a GPU (%s)\n", reason);
    return 77;  // CTest reports this as skipped
  }
  return Catch::Session().run(argc, argv);
}
