// Math::emulated beside cuBLAS and native math, and at sizes that only a GPU can run.
#include "products/emulating.hpp"
#include "support/cublas_peer.hpp"

using namespace support;

namespace {

const Runner& automatic(Element element, tg::Math math = tg::Math::emulated) {
  return automatic_runner(element, "NNN"_form, math);
}

// Large enough that automatic choice emulates.
Sizes paying_sizes(Element element) {
  return element == Element::f32 ? Sizes{2048, 2048, 2048} : Sizes{3072, 3072, 3072};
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
  CAPTURE(tg::to_string(runner.policy), family.name, k, product.a.element_bytes(), ours.frobenius / theirs.frobenius);
  REQUIRE(std::isfinite(theirs.largest));
  CHECK(ours.largest <= std::max(2 * theirs.largest, 12.0));
  if (in_norm_too) CHECK(ours.frobenius < theirs.frobenius);
}

}  // namespace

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

TEST_CASE("native math counts no tiles", "[.emulation]") {
  if (emulating_runners().empty()) return;
  const Runner& runner = automatic(Element::f64);
  Trial trial(real_product(runner, {2048, 2048, 32}));
  CHECK(runner.plan(trial.product()).describe().find("native math, because") != std::string::npos);
  CHECK(count_fallbacks(runner, trial.product()).tiles == 0);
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
