// Random calls with automatic choice, against the reference and against cuBLAS. TILEGEMM_CASES sets how many, and
// TILEGEMM_SEED which.
#include <cstdlib>
#include <map>
#include <span>
#include <tilegemm/plan/options.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/cublas_peer.hpp"

using namespace support;

namespace {

int64_t setting(const char* name, int64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoll(text, nullptr, 10);
}

// Squares, skinny shapes in each direction, and batches of tiny matrices.
Sizes any_sizes(Random& random, double max_terms) {
  while (true) {
    const auto size = [&] { return random.one_in(4) ? random.log_uniform(1, 64) : random.log_uniform(16, 8192); };
    Sizes sizes{size(), size(), size(), random.one_in(4) ? random.log_uniform(1, 2000) : 1};
    if (random.one_in(3)) sizes.n = sizes.m;
    const auto [m, n, k, batches] = sizes;
    if (static_cast<double>(m * n * k * batches) <= max_terms && (m * n + m * k + n * k) * batches < 20'000'000)
      return sizes;
  }
}

// With integer data cuBLAS is exact too. It takes no masks or epilogues, and its 16-bit kernels need aligned pointers.
bool has_cublas_peer(const Runner& runner) {
  return !runner.is_masked() && !runner.blank.adds_residual && !runner.blank.fused && !runner.blank.probed;
}

Product within_cublas(Product product) {
  product.integers = true;
  product.options.beta = 0;
  if (product.options.alpha == 0) product.options.alpha = 1;
  for (Matrix* matrix : {&product.a, &product.b, &product.c}) {
    matrix->indirect = false;
    matrix->offset = tg::detail::round_up<int64_t>(matrix->offset, 8);
  }
  return product;
}

}  // namespace

TEST_CASE("automatic choice agrees with the reference and with cuBLAS") {
  std::vector<Runner> automatic;
  std::copy_if(runners().begin(), runners().end(), std::back_inserter(automatic),
               [](const Runner& r) { return r.automatic; });
  Random random(setting("TILEGEMM_SEED", 1));
  const int64_t workspace_bytes = 1 << 26;
  const Buffer workspace = allocate(workspace_bytes + 256, 0xFF);
  const auto draw = [&](const Runner& runner, double max_terms) {
    Product product = random_product(runner, any_sizes(random, max_terms), random);
    if (random.one_in(3)) {
      product.options.workspace = {static_cast<char*>(workspace.get()) + random.below(256),
                                   random.log_uniform(1, workspace_bytes)};
    }
    return product;
  };

  std::vector<Runner> comparable;
  std::ranges::copy_if(automatic, std::back_inserter(comparable), has_cublas_peer);
  REQUIRE(!comparable.empty());

  // Each case is one call against the reference, and every other one also a call against cuBLAS.
  for (int64_t left = setting("TILEGEMM_CASES", 500); left > 0; --left) {
    const Runner& runner = automatic[random.below(std::ssize(automatic))];
    Trial trial(draw(runner, 1e9));
    REQUIRE(run_and_judge(runner, trial, 2e7) == "");
    if (left % 2 == 0) continue;

    const Runner& ours = comparable[random.below(std::ssize(comparable))];
    Trial compared(within_cublas(draw(ours, 1e9)));
    REQUIRE(run_and_judge(ours, compared, 2e7) == "");
    const uint64_t digest = compared.output_digest();
    compared.reset_output();
    cublas_gemm_with_float_sums(compared.product());
    INFO(describe(compared.product()));
    REQUIRE(compared.output_digest() == digest);
  }
}

TEST_CASE("every option that automatic choice considers is right") {
  Random random(setting("TILEGEMM_SEED", 1));
  REQUIRE(std::ranges::any_of(runners(), &Runner::automatic));
  for (const Runner& runner : runners()) {
    if (!runner.automatic) continue;
    // Until each kernel of the table has run with a few of its tiles, clusters and splits.
    std::map<int, int> runs;
    int kernels = 1;
    for (int i = 0; std::ranges::count_if(runs, [](const auto& entry) { return entry.second >= 6; }) < kernels; ++i) {
      REQUIRE(i < 2000);
      Trial trial(random_product(runner, any_sizes(random, 2e9), random));
      const tg::detail::Decision decision = runner.plan(trial.product()).decision;
      kernels = 0;
      for (const tg::detail::Candidate& entry : std::span(decision.candidates.list, decision.candidates.count)) {
        const tg::detail::Request any{.shape = {1, 1, 1}};
        kernels += obstacle_to(entry, any, decision.facts) == tg::detail::Obstacle::none ? 1 : 0;
      }
      const std::vector<tg::detail::Option> options = tg::detail::promising_options(decision, 4);
      for (int j = 0; j < 12; ++j) {
        const tg::detail::Candidate& option = options[random.below(std::ssize(options))].candidate;
        if (runs[option.entry] >= (option.kernel.shapes == nullptr ? 6 : 24)) continue;
        ++runs[option.entry];
        INFO(describe(trial.product()) << "\n" << tg::to_string(option.policy));
        trial.reset_output();
        REQUIRE(runner.run_as(trial.product(), option).ok());
        REQUIRE(trial.faults(2e7) == "");
      }
    }
  }
}
