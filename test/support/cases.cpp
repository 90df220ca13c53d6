#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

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
void scatter(Matrix& matrix, bool tidy, Random& random) {
  const bool is_output = matrix.content == Content::output;
  if (matrix.gathered) {
    (matrix.indexes_cols ? matrix.cols : matrix.rows) =
        is_output ? matrix.picked + random.below(4) : random.below(matrix.picked + 2);
    matrix.picks.bytes = random.pick({4, 8});
  }
  const bool aligned = tidy || random.one_in(2);
  const int64_t unit = std::max(8, 16 * matrix.packed() / matrix.element_bytes());
  matrix.ld = aligned ? round_up(matrix.length(), unit) + unit * random.below(2) : matrix.length() + random.below(4);
  matrix.ld = std::max<int64_t>(matrix.ld, 1);
  matrix.offset = (is_output ? 64 : 0) + (aligned ? unit * random.below(2) : random.below(8));
  matrix.guard = is_output ? 64 + 2 * matrix.ld : 40 * random.below(2);
  matrix.stride = matrix.lines() * matrix.ld + (random.one_in(2) ? 0 : random.below(3) * (aligned ? unit : 1));
  matrix.indirect = !tidy && random.one_in(10);
  if (is_output) return;
  if (random.one_in(4)) matrix.batches = 1;
  if (random.one_in(6)) matrix.stride = 0;
}

// What a view's type leaves open.
void vary_input(Matrix& input, Random& random) {
  if (input.structure != tg::Structure::dense && random.one_in(3)) input.option = tg::unit_diagonal;
  input.conjugated = is_complex(input.element) && random.one_in(2);
  if (input.symmetry == Symmetry::none) return;
  input.symmetry = random.pick({Symmetry::symmetric, Symmetry::hermitian});
  input.structure = random.pick({tg::Structure::lower, tg::Structure::upper});
}

void vary_output(Matrix& c, Random& random) {
  if (c.structure == tg::Structure::dense) return;
  if (random.one_in(2)) c.option = tg::zero_rest;
  if (c.rows == c.cols && !random.one_in(3)) c.option = tg::mirror_rest;
}

// A kernel's tile, or a block of scales, may begin anywhere in the other.
tg::Policy::Block tile_for(const Runner& runner, Random& random) {
  const Product& p = runner.blank;
  const bool has_scales = p.a.scales.exists() || p.b.scales.exists() || p.c.scales.exists();
  const bool has_tile = !runner.automatic && p.operation == Operation::multiply;
  return has_tile && !(has_scales && random.one_in(2)) ? runner.policy.block : tg::Policy::Block{128, 128, 64};
}

}  // namespace

Sizes random_sizes(const Runner& runner, Random& random, double max_terms) {
  const tg::Policy::Block tile = tile_for(runner, random);
  const Cut cut = runner.blank.cut();
  for (int64_t tiles = random.pick({2, 4, 12});; tiles = std::max<int64_t>(1, tiles - 1)) {
    Sizes sizes{size_near(tile.m, tiles, random), size_near(tile.n, tiles, random),
                size_near(tile.k, 3 * tiles, random), random.one_in(3) ? 1 + random.below(4) : 1};
    if (runner.blank.c.structure != tg::Structure::dense && random.one_in(2)) sizes.n = sizes.m;
    if (runner.is_masked() && random.one_in(2)) sizes.k = sizes.m;
    if (sizes.k > runner.max_k()) sizes.k = size_near(runner.max_k(), 1, random);
    if (random.one_in(24)) sizes.k = 0;
    sizes = runner.product(sizes).sizes();
    const int64_t depth = runner.blank.operation == Operation::quantize ? 8 : std::max<int64_t>(sizes.k, 8);
    if (sizes.k > runner.max_k() || static_cast<double>(sizes.m * sizes.n * depth * sizes.batches) > max_terms)
      continue;
    // Each group is a batch of one view.
    const int64_t each = cut == Cut::m ? sizes.n * sizes.k : cut == Cut::n ? sizes.m * sizes.k : sizes.m * sizes.n;
    if (cut != Cut::none)
      sizes.batches =
          random.log_uniform(1, std::clamp<int64_t>((on_gpu() ? 2'000'000 : 30'000) / (each + 200), 2, 700));
    return sizes;
  }
}

Sizes any_sizes(Random& random, double max_terms, int64_t largest) {
  while (true) {
    const auto size = [&] { return random.one_in(4) ? random.log_uniform(1, 64) : random.log_uniform(16, largest); };
    Sizes sizes{size(), size(), size(), random.one_in(4) ? random.log_uniform(1, largest / 4) : 1};
    if (random.one_in(3)) sizes.n = sizes.m;
    const auto [m, n, k, batches] = sizes;
    if (static_cast<double>(m * n * k * batches) <= max_terms && (m * n + m * k + n * k) * batches < 20'000'000)
      return sizes;
  }
}

Product random_product(const Runner& runner, Sizes sizes, Random& random) {
  Product product = runner.product(sizes);
  const bool tidy = random.one_in(3);
  for (Matrix* matrix : product.matrices()) scatter(*matrix, tidy, random);
  for (Matrix* input : {&product.a, &product.b}) vary_input(*input, random);
  vary_output(product.c, random);
  // Halves with one layout can be read where they lie.
  if (product.odd.exists() && !random.one_in(4)) product.odd = product.b;
  product.groups.ends.bytes = random.pick({4, 8});
  product.seed = random.below(1 << 30);
  product.integers = random.one_in(2);
  product.has_specials =
      product.cut() != Cut::none && product.has_wide_inputs() && !product.is_fused() && random.one_in(2);
  tg::Options& options = product.options;
  options.alpha = random.one_in(20) ? 0 : random.pick({1.0, 1.0, -2.0, 0.5});
  options.beta = random.pick({0.0, 0.0, 0.0, 1.0, -0.5});
  options.alpha_imag = options.alpha == 0 ? 0 : random.pick({0.0, 0.0, 2.0});
  options.beta_imag = random.pick({0.0, 0.0, 0.0, -1.0});
  options.max_sms = random.pick({0, 0, 4, 7});
  if (options.max_sms > 0) options.max_sms = std::max(options.max_sms, tg::detail::cluster_size(runner.policy));
  product.make_legal();
  return product;
}

Product exact_product(const Runner& runner, Sizes sizes) {
  sizes.k = std::min(sizes.k, runner.max_k());
  // A block for every few entries of a full matrix is too slow to simulate.
  if (const tg::Policy::Block& tile = runner.policy.block;
      !on_gpu() && tile.m * tile.n < 128 && !runner.automatic && runner.blank.operation == Operation::multiply)
    sizes = {std::min<int64_t>(sizes.m, 4 * tile.m), std::min<int64_t>(sizes.n, 4 * tile.n), sizes.k, sizes.batches};
  Product product = runner.product(sizes);
  product.integers = true;
  product.probed = false;
  for (Matrix* matrix : product.matrices()) {
    if (matrix->content == Content::output) matrix->offset = matrix->guard = 64;
  }
  product.make_legal();
  return product;
}

int64_t setting(const char* name, int64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoll(text, nullptr, 10);
}

void skip_test(const char* reason) {
  std::printf("Skipped: %s\n", reason);
  skipped = true;
}

bool any_test_skipped() { return skipped; }

bool lacks_kernel(const tg::Plan& plan) {
  using enum tg::detail::Obstacle;
  const tg::detail::Obstacle obstacle = plan.status.ok() ? none : plan.decision.choice.excluded.obstacle;
  return obstacle == not_compiled || obstacle == old_device || obstacle == shared_memory ||
         obstacle == no_room_for_cluster;
}

void skip_kernel(const char* reason) {
  if (gpu_is_required()) throw std::runtime_error(std::string("a kernel cannot run: ") + reason);
  std::printf("Skipped a kernel: %s\n", reason);
}

std::string run_and_judge(const Runner& runner, Trial& trial, double max_terms) {
  const Product& product = trial.product();
  const uint64_t inputs = trial.input_digest();
  vary_schedule();
  const tg::Status status = runner.run(product);
  std::string fault = status.ok() ? trial.faults(max_terms) : status.message();
  if (fault.empty() && trial.input_digest() != inputs) fault = "an input was written";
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
      const tg::Plan plan = runner.plan(runner.product({16, 16, 4}));
      if (lacks_kernel(plan)) {
        skip_kernel(plan.status.message());
      } else {
        found.push_back(runner);
      }
    }
    if (found.empty()) throw std::runtime_error("no kernel path is registered and usable, so nothing would be tested");
    return found;
  }();
  return usable;
}

std::vector<Runner> usable_runners(const std::function<bool(const Product&)>& takes_part) {
  std::vector<Runner> found = usable_runners();
  std::erase_if(found, [&](const Runner& runner) { return !takes_part(runner.blank); });
  if (found.empty()) throw std::runtime_error("no usable kernel path takes part in this test");
  return found;
}

}  // namespace support
