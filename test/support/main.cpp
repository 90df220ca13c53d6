#define CATCH_CONFIG_RUNNER
#include "catch.hpp"

#include "cases.hpp"

int main(int argc, char** argv) {
  if (const char* reason = support::why_unavailable()) {
    support::skip_all((std::string("these tests need a GPU: ") + reason).c_str());
  }
  return Catch::Session().run(argc, argv);
}
