// Fills the cache with the kernels of every path, side by side, so that the tests do not wait for one after another.
#include <tilegemm/runtime/stream.hpp>

#include "in_parallel.hpp"
#include "support/catch.hpp"
#include "support/erased.hpp"

TEST_CASE("the kernels of every path compile", "[.precompile]") {
  using namespace tilegemm::detail;
  DeviceFacts facts;
  REQUIRE(support::open_device(with_named_stream({}), {})->open(facts).ok());
  const std::vector<support::PathKernel> kernels = support::kernels_of(support::runners(), facts.best_code());
  std::vector<tilegemm::Status> statuses(kernels.size());
  in_parallel(kernels.size(), [&](size_t i) {
    std::string code;
    statuses[i] = compile(source_of(kernels[i].spec, kernels[i].links), facts.best_code(), code);
  });
  REQUIRE(!kernels.empty());
  for (const tilegemm::Status& status : statuses) CHECK(std::string(status.message()) == "ok");
}
