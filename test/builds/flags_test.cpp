// Files built with different flags of nvcc, in one program.
#include <cuda_runtime_api.h>

#include "race.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

extern "C" {
using Paths = void(std::vector<Runner>& paths);
Paths paths_plain, paths_debug, paths_relocatable, paths_fast_math, paths_per_thread;
}

namespace {

std::vector<Runner> usable(Paths& get) {
  std::vector<Runner> paths;
  get(paths);
  std::erase_if(paths, [](const Runner& runner) {
    const tg::Status status = runner.plan(runner.product({16, 16, 16})).status;
    if (!status.ok()) skip_kernel(status.message());
    return !status.ok();
  });
  return paths;
}

void check_random_products(Paths& get) {
  Random random(1);
  for (const Runner& runner : usable(get)) {
    for (int i = 0; i < 10; ++i) {
      REQUIRE(run_and_judge(runner, random_product(runner, random_sizes(runner, random, 1e8), random)) == "");
    }
  }
}

}  // namespace

TEST_CASE("-G finishes, and is right") { check_random_products(paths_debug); }

TEST_CASE("--use_fast_math is right on normal numbers") { check_random_products(paths_fast_math); }

TEST_CASE("-rdc=true is right, and as fast") {
  check_random_products(paths_relocatable);
  const std::vector<Runner> plain = usable(paths_plain);
  const std::vector<Runner> relocatable = usable(paths_relocatable);
  for (size_t i = 0; i < plain.size(); ++i) {
    if (plain[i].policy.split_k > 1) continue;
    Trial trial(plain[i].product({4096, 4096, 4096}));
    const std::vector<double> times =
        bench::Race(trial.product()).run({bench::routine_of(plain[i]), bench::routine_of(relocatable[i])}, 0.05);
    CAPTURE(i, times[0], times[1]);
    CHECK(times[1] < 1.1 * times[0]);
  }
}

TEST_CASE("the null stream means in each file what its --default-stream says") {
  for (const bool per_thread : {true, false}) {
    for (const Runner& runner : usable(per_thread ? paths_per_thread : paths_plain)) {
      Trial trial(exact_product(runner, {67, 65, 1023}));
      const uint64_t before = trial.output_digest();
      require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
      const tg::Status status = runner.run(trial.product());
      cudaGraph_t graph = nullptr;
      const cudaError_t ended = cudaStreamEndCapture(cudaStreamPerThread, &graph);
      if (!per_thread) {
        // The legacy stream must not be used while a stream that it waits for is capturing.
        CHECK(!status.ok());
        cudaGetLastError();
        if (ended == cudaSuccess) require(cudaGraphDestroy(graph));
        CHECK(run_and_judge(runner, trial) == "");
        continue;
      }
      REQUIRE((status.ok() && ended == cudaSuccess));
      CHECK(trial.output_digest() == before);
      cudaGraphExec_t executable = nullptr;
      require(cudaGraphInstantiate(&executable, graph, 0));
      require(cudaGraphLaunch(executable, cudaStreamPerThread));
      CHECK(trial.faults() == "");
      require(cudaGraphExecDestroy(executable));
      require(cudaGraphDestroy(graph));
    }
  }
}
