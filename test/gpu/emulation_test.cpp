// Math::emulated on inputs that are hard for it.
#include <cfloat>
#include <tilegemm/method/split_half/guard.hpp>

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

// How many of the guard's tiles went to the native kernel.
int64_t rejected_tiles(const Runner& runner, Product product) {
  const tg::Plan plan = runner.plan(product);
  REQUIRE(plan.policy.math == tg::Math::emulated);
  const Buffer memory = allocate(static_cast<int64_t>(plan.workspace_bytes), 0);
  product.options.workspace = {memory.get(), plan.workspace_bytes};
  REQUIRE(runner.run(product).ok());
  const int64_t offset = plan.decision.choice.best.scratch.offsets[tg::detail::c_side];
  const tg::detail::Shape& shape = plan.decision.request.shape;
  const std::vector<char> verdicts =
      fetch(static_cast<const char*>(memory.get()) + offset, tg::detail::Verdicts::count(shape.m, shape.n));
  return std::count(verdicts.begin(), verdicts.end(), 1);
}

}  // namespace

TEST_CASE("every family keeps the error bound, under masks too", "[.emulation][sanitize]") {
  for (const Runner& runner : emulating_runners()) {
    for (const Family& family : input_families()) {
      for (const int64_t k : {3, 300}) {
        Trial trial(real_product(runner, {260, 260, k}));
        fill(trial.product(), family);
        INFO(family.name);
        REQUIRE(run_and_judge(runner, trial) == "");
      }
    }
  }
}

TEST_CASE("every family is about as accurate as with SGEMM", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    if (runner.is_masked()) continue;
    for (const Family& family : input_families()) {
      for (const int64_t k : {256, 1000, 4096}) {
        Trial trial(real_product(runner, {256, 256, k}));
        const Product& product = trial.product();
        fill(product, family);
        REQUIRE(runner.run(product).ok());
        const Errors ours = errors_of(product, k / 128 + 1);
        cublas_gemm(product);
        const Errors theirs = errors_of(product, k / 128 + 1);
        CAPTURE(family.name, k);
        CHECK(ours.largest <= std::max(2 * theirs.largest, 12.0));
        if (k == 4096 && &family < input_families().data() + 2) CHECK(ours.frobenius < theirs.frobenius);
      }
    }
  }
}

TEST_CASE("zero lines, subnormals and the largest floats", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    for (const auto& [left, right] :
         {std::pair{1e-41, 1e30}, {double{FLT_MAX}, 1.0 / 256}, {1e-20, 1e-17}, {1e-38, 1e38}}) {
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

TEST_CASE("Inf and NaN spread as in native math", "[.emulation]") {
  if (emulating_runners().empty()) return;
  const Runner& emulated = automatic_runner(Element::f32, "NNN"_form, tg::Math::emulated);
  Trial trial(exact_product(emulated, {2048, 2048, 2048}));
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
    REQUIRE(automatic_runner(Element::f32, "NNN"_form).run(p).ok());
    const std::vector<double> native = values_of(p.c);
    const auto same = [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    CHECK(std::equal(ours.begin(), ours.end(), native.begin(), same));
    if (everywhere) CHECK(ours.back() == INFINITY);
  }
}

TEST_CASE("ordinary data stays on the fast path, and badly scaled data does not", "[.emulation]") {
  if (emulating_runners().empty()) return;
  const Runner& runner = automatic_runner(Element::f32, "NNN"_form, tg::Math::emulated);
  Trial trial(real_product(runner, {2048, 2048, 2048}));
  for (const int family : {0, 1, 3, 4}) {
    fill(trial.product(), input_families()[family]);
    CHECK(rejected_tiles(runner, trial.product()) == (family == 4 ? 32 * 16 : 0));
  }
}

TEST_CASE("only the tiles that the guard rejects are recomputed, and each once", "[.emulation]") {
  if (emulating_runners().empty()) return;
  const Runner& runner = automatic_runner(Element::f32, "NNN"_form, tg::Math::emulated);
  constexpr int64_t rows = 32768;
  Product product = real_product(runner, {rows, 1024, 512});
  product.options.beta = 1;  // so that a tile that is computed twice shows
  for (const auto& [first, end] : {std::pair<int64_t, int64_t>{0, 0}, {0, 512}, {rows / 2, rows}, {0, rows}}) {
    Trial trial(product);
    trial.unbalance_inputs(first, end);
    CAPTURE(first, end);
    REQUIRE(run_and_judge(runner, trial) == "");
    const uint64_t digest = trial.output_digest();

    trial.reset_output();
    CHECK(rejected_tiles(runner, trial.product()) / (product.c.cols / 128) * 64 == end - first);
    CHECK(trial.output_digest() == digest);
  }
}
