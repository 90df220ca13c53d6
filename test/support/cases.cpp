#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace support {
namespace {

using tg::detail::round_up;

bool skipped = false;

int64_t size_near(int64_t tile, int64_t tiles, Random& random) {
  const int64_t whole = tile * (1 + random.below(tiles));
  switch (random.below(6)) {
    case 0:
    case 1:
      return whole;
    case 2:
      return std::max<int64_t>(1, whole + random.pick({-8, -1, 1, 8}));
    case 3:
      return round_up<int64_t>(1 + random.below(whole), 8);
    case 4:
      return 1 + random.below(whole);
    default:
      return random.log_uniform(1, whole);
  }
}

// Half of all matrices are aligned, since that is what most fast paths need.
void scatter(Matrix& matrix, bool tidy, bool output, Random& random) {
  const bool aligned = tidy || random.one_in(2);
  matrix.ld = aligned ? round_up<int64_t>(matrix.length(), 8) + 8 * random.below(2) : matrix.length() + random.below(4);
  matrix.ld = std::max<int64_t>(matrix.ld, 1);
  matrix.offset = (output ? 64 : 0) + (aligned ? 8 * random.below(2) : random.below(8));
  matrix.guard = output ? 64 + 2 * matrix.ld : 40 * random.below(2);
  matrix.stride = matrix.lines() * matrix.ld + (random.one_in(2) ? 0 : random.below(3) * (aligned ? 8 : 1));
  matrix.indirect = !tidy && random.one_in(10);
  if (output) {
    if (matrix.structure != tg::Structure::dense && random.one_in(2)) matrix.option = tg::zero_rest;
    if (matrix.structure != tg::Structure::dense && matrix.rows == matrix.cols && !random.one_in(3)) {
      matrix.option = tg::mirror_rest;
    }
    return;
  }
  if (matrix.structure != tg::Structure::dense && random.one_in(3)) matrix.option = tg::unit_diagonal;
  if (random.one_in(4)) matrix.batches = 1;
  if (random.one_in(6)) matrix.stride = 0;
}

}  // namespace

int64_t Random::log_uniform(int64_t low, int64_t high) {
  const double share = (uniform(++state_) + 1) / 2;
  return std::llround(static_cast<double>(low) * std::pow(static_cast<double>(high) / static_cast<double>(low), share));
}

Sizes random_sizes(const Runner& runner, Random& random, double max_terms) {
  const tg::Policy::Block tile = runner.automatic ? tg::Policy::Block{128, 128, 64} : runner.policy.block;
  for (int64_t tiles = random.pick({2, 4, 12});; tiles = std::max<int64_t>(1, tiles - 1)) {
    Sizes sizes{size_near(tile.m, tiles, random), size_near(tile.n, tiles, random),
                size_near(tile.k, 3 * tiles, random), random.one_in(3) ? 1 + random.below(4) : 1};
    if (runner.blank.c.structure != tg::Structure::dense && random.one_in(2)) sizes.n = sizes.m;
    if (runner.is_masked() && random.one_in(2)) sizes.k = sizes.m;
    if (sizes.k > runner.max_k()) sizes.k = size_near(runner.max_k(), 1, random);
    if (random.one_in(24)) sizes.k = 0;
    if (sizes.k <= runner.max_k() &&
        static_cast<double>(sizes.m * sizes.n * std::max<int64_t>(sizes.k, 8) * sizes.batches) <= max_terms) {
      return sizes;
    }
  }
}

Product random_product(const Runner& runner, Sizes sizes, Random& random) {
  Product product = runner.product(sizes);
  const bool tidy = random.one_in(3);
  scatter(product.a, tidy, false, random);
  scatter(product.b, tidy, false, random);
  scatter(product.c, tidy, true, random);
  product.seed = random.below(1 << 30);
  product.integers = random.one_in(2) && !product.fused;
  product.options.alpha = random.one_in(20) ? 0 : random.pick({1.0, 1.0, -2.0, 0.5});
  product.options.beta = random.pick({0.0, 0.0, 0.0, 1.0, -0.5});
  product.options.max_sms = random.pick({0, 0, 4, 7});
  if (product.options.max_sms > 0)
    product.options.max_sms = std::max(product.options.max_sms, tg::detail::cluster_size(runner.policy));
  return product;
}

Product exact_product(const Runner& runner, Sizes sizes) {
  sizes.k = std::min(sizes.k, runner.max_k());
  Product product = runner.product(sizes);
  product.integers = !product.fused;
  product.probed = false;
  product.c.offset = product.c.guard = 64;
  return product;
}

void skip_test(const char* reason) {
  std::printf("Skipped: %s\n", reason);
  skipped = true;
}

bool any_test_skipped() { return skipped; }

void skip_kernel(const char* reason) {
  if (gpu_is_required()) throw std::runtime_error(std::string("a kernel cannot run: ") + reason);
  std::printf("Skipped a kernel: %s\n", reason);
}

std::string run_and_judge(const Runner& runner, Trial& trial, double max_terms) {
  const Product& product = trial.product();
  const tg::Status status = runner.run(product);
  const std::string fault = status.ok() ? trial.faults(max_terms) : status.message();
  return fault.empty() ? fault : fault + "\n" + describe(product) + "\n" + runner.plan(product).describe();
}

std::string run_and_judge(const Runner& runner, const Product& product) {
  Trial trial(product);
  return run_and_judge(runner, trial);
}

const std::vector<Runner>& usable_runners() {
  static const std::vector<Runner> usable = [] {
    std::vector<Runner> found;
    for (const Runner& runner : runners()) {
      const tg::Status status = runner.plan(runner.product({16, 16, 4})).status;
      if (runner.automatic || status.code() != tg::StatusCode::unsupported) {
        found.push_back(runner);
      } else {
        skip_kernel(status.message());
      }
    }
    if (found.empty()) throw std::runtime_error("no kernel path is registered and usable, so nothing would be tested");
    return found;
  }();
  return usable;
}

}  // namespace support
