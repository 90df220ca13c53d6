// Math::emulated on inputs that are hard for it.
#include <cfloat>
#include <tilegemm/method/guarded/guard.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/cublas_peer.hpp"
#include "support/families.hpp"

using namespace support;

namespace {

// The explicit policies, which emulate whatever the size.
std::vector<Runner> emulating_runners() {
  std::vector<Runner> found;
  for (const Runner& runner : usable_runners()) {
    if (!runner.automatic && runner.policy.math == tg::Math::emulated) found.push_back(runner);
  }
  if (found.empty()) skip_test("emulation needs an sm_90a build and a Hopper GPU");
  return found;
}

Product real_product(const Runner& runner, Sizes sizes) {
  Product product = exact_product(runner, sizes);
  product.integers = false;
  return product;
}

const Runner& automatic(Element element, tg::Math math = tg::Math::emulated) {
  return automatic_runner(element, "NNN"_form, math);
}

// Large enough that automatic choice emulates.
Sizes paying_sizes(Element element) {
  return element == Element::f32 ? Sizes{2048, 2048, 2048} : Sizes{3072, 3072, 3072};
}

double rejected_share(const Runner& runner, const Product& product) {
  const tg::FallbackCounts counts = count_fallbacks(runner, product);
  REQUIRE(counts.tiles > 0);
  return static_cast<double>(counts.recomputed) / static_cast<double>(counts.tiles);
}

// At most twice cuBLAS's largest error, or 12 roundings.
void compare_with_cublas(const Runner& runner, const Family& family, int64_t k, bool in_norm_too) {
  // On a small C, which automatic choice never emulates, DGEMM splits a long k and so beats its own usual error.
  const int64_t side = runner.blank.a.element == Element::f64 && k >= 4096 ? 2048 : 256;
  const int64_t step = side * side * k / (1 << 23) + 1;
  Trial trial(real_product(runner, {side, side, k}));
  const Product& product = trial.product();
  fill(product, family);
  REQUIRE(runner.run(product).ok());
  const Errors ours = errors_of(product, step);
  cublas_gemm(product);
  const Errors theirs = errors_of(product, step);
  CAPTURE(family.name, k, product.a.element_bytes(), ours.frobenius / theirs.frobenius);
  CHECK(ours.largest <= std::max(2 * theirs.largest, 12.0));
  if (in_norm_too) CHECK(ours.frobenius < theirs.frobenius);
}

}  // namespace

TEST_CASE("every family keeps the error bound, under masks too", "[.emulation][sanitize]") {
  for (const Runner& runner : emulating_runners()) {
    for (const Family& family : input_families()) {
      if (family.underflows && runner.is_masked()) continue;
      for (const int64_t k : {3, 300}) {
        Trial trial(real_product(runner, {260, 260, k}));
        fill(trial.product(), family);
        INFO(family.name);
        REQUIRE(run_and_judge(runner, trial) == "");
      }
    }
  }
}

TEST_CASE("every family is about as accurate as with cuBLAS", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    if (runner.form != "NNN ddd+"_form) continue;
    for (const Family& family : input_families()) {
      for (const int64_t k : {256, 1000, 4096})
        compare_with_cublas(runner, family, k, k == 4096 && &family < input_families().data() + 2);
    }
  }
}

TEST_CASE("data on either side of the guard's threshold is as accurate", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    if (runner.form != "NNN ddd+"_form) continue;
    const double unit = runner.blank.a.element == Element::f32 ? 1 : 0.2;
    std::vector<double> shares;
    for (int spread = 2; spread <= 10; ++spread) {
      compare_with_cublas(runner, log_normal(spread * unit), 256, false);
      Trial trial(real_product(runner, {256, 256, 256}));
      fill(trial.product(), log_normal(spread * unit));
      shares.push_back(rejected_share(runner, trial.product()));
    }
    CHECK(shares.front() == 0);
    CHECK(shares.back() == 1);
  }
}

TEST_CASE("zero lines, subnormals and the largest numbers", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    using Scales = std::vector<std::pair<double, double>>;
    const Scales floats{{1e-41, 1e30}, {FLT_MAX, 1.0 / 256}, {1e-20, 1e-17}, {1e-38, 1e38}};
    const Scales doubles{{1e-320, 1e300}, {DBL_MAX, 1.0 / 256}, {1e-150, 1e-140}, {1e-308, 1e308}, {1e200, 1e105}};
    for (const auto& [left, right] : runner.blank.a.element == Element::f32 ? floats : doubles) {
      Trial trial(real_product(runner, {200, 200, 100}));
      const auto entry = [](int64_t line, int64_t k, double scale) {
        return line % 5 == 0 ? 0
                             : scale * (k % 3 == 0 ? 1 : 0.75 + uniform(line * 1000 + k) / 4) * (k % 2 == 0 ? 1 : -1);
      };
      assign(trial.product().a, [&, scale = left](int64_t row, int64_t k) { return entry(row, k, scale); });
      assign(trial.product().b, [&, scale = right](int64_t k, int64_t col) { return entry(col + 1, k, scale); });
      CAPTURE(left, right);
      REQUIRE(run_and_judge(runner, trial) == "");
    }
  }
}

TEST_CASE("sums that would overflow 32 bits are exact", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    if (!runner.is_masked()) REQUIRE(run_and_judge(runner, exact_product(runner, {130, 70, 300'001})) == "");
  }
}

TEST_CASE("Inf and NaN spread as in native math", "[.emulation]") {
  if (emulating_runners().empty()) return;
  for (const Element element : {Element::f32, Element::f64}) {
    const Runner& emulated = automatic(element);
    Trial trial(exact_product(emulated, paying_sizes(element)));
    const Product& p = trial.product();
    REQUIRE(emulated.plan(p).policy.math == tg::Math::emulated);
    for (const bool everywhere : {true, false}) {
      assign(p.a, [&](int64_t row, int64_t k) {
        return everywhere || (row == 5 && k == 9) ? INFINITY : row == 700 && k == 0 ? NAN : row == 9 ? 0 : 1;
      });
      assign(p.b, [&](int64_t k, int64_t col) {
        return everywhere ? 1 : col == 1500 && k == 3 ? -HUGE_VAL : static_cast<double>(col % 3 - 1);
      });
      REQUIRE(emulated.run(p).ok());
      const std::vector<double> ours = values_of(p.c);
      REQUIRE(automatic(element, tg::Math::native).run(p).ok());
      const std::vector<double> native = values_of(p.c);
      const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
      CHECK(std::equal(ours.begin(), ours.end(), native.begin(), same));
      if (everywhere) CHECK(ours.back() == INFINITY);
    }
  }
}

TEST_CASE("ordinary data stays on the fast path, and badly scaled data does not", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    if (runner.form != "NNN ddd+"_form) continue;
    Trial trial(real_product(runner, {1024, 1024, 1024}));
    const auto share_of = [&](const char* family) {
      fill(trial.product(), family_named(family));
      return rejected_share(runner, trial.product());
    };
    for (const char* family : {"uniform", "normal", "scaled lines"}) CHECK(share_of(family) == 0);
    CHECK(share_of("scaled along k") == 1);
    if (runner.blank.a.element == Element::f64) continue;
    for (const char* family : {"log-normal", "decay", "softmax"}) CHECK(share_of(family) < 0.4);
  }
}

TEST_CASE("only the tiles that the guard rejects are recomputed, and each once", "[.emulation]") {
  constexpr int64_t rows = 32768;
  for (const Runner& runner : emulating_runners()) {
    if (runner.form != "NNN ddd+"_form) continue;
    Product product = real_product(runner, {rows, 1024, 512});
    product.options.beta = 1;  // so that a tile that is computed twice shows
    for (const auto& [first, end] : {std::pair<int64_t, int64_t>{0, 0}, {64, 512}, {rows / 2, rows}, {0, rows}}) {
      Trial trial(product);
      trial.unbalance_inputs(first, end);
      CAPTURE(first, end);
      REQUIRE(run_and_judge(runner, trial) == "");
      const uint64_t digest = trial.output_digest();

      trial.reset_output();
      const tg::FallbackCounts counts = count_fallbacks(runner, trial.product());
      CHECK(counts.tiles == rows / 64 * 8);
      CHECK(static_cast<int64_t>(counts.recomputed) == (end - first) / 64 * 8);
      CHECK(trial.output_digest() == digest);
    }
  }
}

TEST_CASE("native math counts no tiles", "[.emulation]") {
  if (emulating_runners().empty()) return;
  const Runner& runner = automatic(Element::f64);
  Trial trial(real_product(runner, {2048, 2048, 32}));
  CHECK(runner.plan(trial.product()).describe().find("native math, because") != std::string::npos);
  CHECK(count_fallbacks(runner, trial.product()).tiles == 0);
}

TEST_CASE("lines that are split during the product are there when it reads them", "[.emulation][sanitize]") {
  Random random(5);
  int64_t claims[2] = {};
  for (const Runner& runner : emulating_runners()) {
    if (runner.is_masked() || runner.blank.a.element != Element::f32) continue;
    for (const Sizes sizes : {Sizes{6004, 380, 1132}, Sizes{250, 9100, 1100}, Sizes{260, 388, 600, 19}}) {
      Product product = real_product(runner, sizes);
      product.options.max_sms = random.pick({2, 6, 16});
      const size_t bytes = runner.plan(product).workspace_bytes;
      const Buffer stale = allocate(static_cast<int64_t>(bytes), 0x3C);
      product.options.workspace = {stale.get(), bytes};
      Trial trial(product);
      REQUIRE(run_and_judge(runner, trial, 1e8) == "");
      const int64_t state = runner.plan(product).decision.choice.best.scratch.offset_of(tg::detail::guard_tally);
      const auto tally =
          fetch(reinterpret_cast<const tg::detail::Tally*>(static_cast<const char*>(stale.get()) + state), 1)[0];
      for (int i = 0; i < 2; ++i) claims[i] += tally.bundles_claimed[i];
    }
  }
  CHECK((emulating_runners().empty() || (claims[0] > 0 && claims[1] > 0)));
}

TEST_CASE("prepared inputs give right results, from less scratch memory", "[.emulation]") {
  Random random(6);
  for (const Runner& runner : emulating_runners()) {
    for (int i = 0; i < 24; ++i) {
      Trial trial(random_product(runner, random_sizes(runner, random, 5e8), random));
      Product& product = trial.product();
      if (i % 4 == 0 && !product.integers) trial.unbalance_inputs(0, product.a.rows / 2);
      const size_t workspace_bytes = runner.plan(product).workspace_bytes;
      Trial plain(product);
      const Buffer planes[] = {i % 3 != 0 ? runner.prepare(product, true) : nullptr,
                               i % 3 != 1 ? runner.prepare(product, false) : nullptr};
      REQUIRE(run_and_judge(runner, trial) == "");
      if (product.a.cols > 0 && product.options.alpha != 0 && product.c.batches == 1)
        CHECK(runner.plan(product).workspace_bytes < workspace_bytes);
      // A dense float product has two kernels, and which one runs depends on what is left to split.
      const bool has_one_kernel = runner.is_masked() || product.a.element == Element::f64;
      if (i % 4 == 0 || product.c.batches > 1 || !has_one_kernel) continue;
      REQUIRE(runner.run(plain.product()).ok());
      CHECK(plain.output_digest() == trial.output_digest());
    }
  }
}

TEST_CASE("large products run in pieces within their workspace, with a prepared input too", "[.emulation]") {
  constexpr int64_t room = 70'000'000;
  const Buffer workspace = allocate(room + 64, 0xAB);
  for (const Runner& runner : emulating_runners()) {
    for (const Sizes sizes : {Sizes{5000, 4999, 4001}, Sizes{700, 650, 1500, 24}}) {
      Product product = real_product(runner, sizes);
      product.options.beta = 1;
      product.options.workspace = {workspace.get(), room};
      for (const bool prepares : {false, true}) {
        Trial trial(product);
        trial.unbalance_inputs(300, 400);
        const Buffer planes = prepares ? runner.prepare(trial.product(), true) : nullptr;
        const tg::detail::Decision decision = runner.plan(trial.product()).decision;
        REQUIRE(decision.choice.best.scratch.pieces(decision.request.shape) > 1);
        REQUIRE(run_and_judge(runner, trial, 1e9) == "");
      }
    }
  }
  CHECK(fetch(static_cast<const char*>(workspace.get()) + room, 64) == std::vector<char>(64, '\xAB'));
}
