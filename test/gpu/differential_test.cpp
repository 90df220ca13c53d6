// Random calls with automatic choice, against the reference and against cuBLAS. TILEGEMM_CASES sets how many, and
// TILEGEMM_SEED which.
#include <cstdlib>
#include <map>
#include <span>
#include <tilegemm/runtime/selector.cuh>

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

std::string kernel_name(Element element, tg::Policy policy) {
  policy = {policy.engine, policy.math, policy.block, policy.threads, policy.vector, policy.stages};
  return std::to_string(static_cast<int>(element)) + tg::to_string(policy);
}

// With integer data cuBLAS is exact too.
bool cublas_can_run(const Runner& runner, const Product& p) {
  return p.integers && !runner.is_masked() && !p.a.indirect && !p.b.indirect && !p.c.indirect && p.options.alpha != 0 &&
         p.options.beta == 0 && p.a.offset % 8 + p.b.offset % 8 + p.c.offset % 8 == 0;
}

}  // namespace

TEST_CASE("automatic choice agrees with the reference and with cuBLAS") {
  std::vector<Runner> automatic;
  std::copy_if(runners().begin(), runners().end(), std::back_inserter(automatic),
               [](const Runner& r) { return r.automatic; });
  Random random(setting("TILEGEMM_SEED", 1));
  const int64_t workspace_bytes = 1 << 26;
  const Buffer workspace = allocate(workspace_bytes + 256, 0xFF);
  std::map<std::string, int> reached;
  int compared = 0;

  const auto check = [&](const Runner& runner, const Product& product) {
    Trial trial(product);
    REQUIRE(run_and_judge(runner, trial, 2e7) == "");
    ++reached[kernel_name(product.a.element, runner.plan(trial.product()).policy)];
    if (!cublas_can_run(runner, product)) return;
    const uint64_t ours = trial.output_digest();
    trial.reset_output();
    cublas_gemm_with_float_sums(trial.product());
    INFO(describe(product));
    REQUIRE(trial.output_digest() == ours);
    ++compared;
  };
  const auto draw = [&](const Runner& runner, double max_terms) {
    Product product = random_product(runner, any_sizes(random, max_terms), random);
    if (random.one_in(3)) {
      product.options.workspace = {static_cast<char*>(workspace.get()) + random.below(256),
                                   random.log_uniform(1, workspace_bytes)};
    }
    return product;
  };

  for (int64_t left = setting("TILEGEMM_CASES", 500); left > 0; --left) {
    const Runner& runner = automatic[random.below(std::ssize(automatic))];
    check(runner, draw(runner, 1e9));
  }
  // Planning is cheap, so many more cases are planned, and run if they choose a kernel that is still rare.
  for (int i = 0; i < 100'000; ++i) {
    const Runner& runner = automatic[random.below(std::ssize(automatic))];
    const Product product = draw(runner, 5e10);
    if (product.a.indirect || product.b.indirect || product.c.indirect) continue;
    if (reached[kernel_name(product.a.element, runner.plan(product).policy)] < 3) check(runner, product);
  }
  CHECK(compared > 0);

  // On Hopper that reaches every kernel in the tables, but for the simt ones, which are there for other GPUs.
  const Runner& sample = automatic_runner(Element::bf16, "NNN"_form);
  if (sample.plan(sample.product({4096, 4096, 4096})).policy.engine != tg::Engine::wgmma) return;
  const auto check_reached = [&]<class In, tg::Math M>() {
    using namespace tg::detail;
    const Candidates table =
        KernelList<Automatic<M>, Signature<In, In, Major::k, Major::k, false, tg::epilogue::Identity>>::candidates();
    for (const Candidate& candidate : std::span(table.list, table.count)) {
      const std::string name = kernel_name(element_of<In>, candidate.policy);
      if (candidate.policy.engine != tg::Engine::simt && reached[name]++ == 0) FAIL_CHECK("never chosen: " << name);
    }
  };
  check_reached.operator()<float, tg::Math::emulated>();
  check_reached.operator()<float, tg::Math::tf32>();
  check_reached.operator()<double, tg::Math::native>();
  check_reached.operator()<__half, tg::Math::native>();
  check_reached.operator()<__nv_bfloat16, tg::Math::native>();
}
