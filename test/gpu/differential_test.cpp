// Random calls with automatic choice, against the reference and against cuBLAS. TILEGEMM_CASES sets how many, and
// TILEGEMM_SEED which.
#include <algorithm>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/cublas_peer.hpp"

using namespace support;

namespace {

// With integer data cuBLAS is exact too. It takes no masks or epilogues, and its 16-bit kernels need aligned pointers.
bool has_cublas_peer(const Runner& runner) { return !runner.is_masked() && runner.blank.link_count == 0; }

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
               [](const Runner& r) { return r.automatic && r.blank.is_plain(); });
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
