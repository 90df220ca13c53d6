// Math::emulated on inputs that are hard for it.
#include <cfloat>
#include <tilegemm/method/guarded/guard.hpp>

#include "emulating.hpp"

using namespace support;

TEST_CASE("every family keeps the error bound, under masks too", "[.emulation][sanitize]") {
  for (const Runner& runner : emulating_runners()) {
    for (const Family& family : input_families()) {
      if (family.underflows && runner.is_masked()) continue;
      for (const int64_t k : on_gpu() ? std::vector{3, 300} : std::vector{70}) {
        Trial trial(real_product(runner, on_gpu() ? Sizes{260, 260, k} : Sizes{70, 40, k}));
        fill(trial.product(), family);
        INFO(family.name);
        REQUIRE(run_and_judge(runner, trial) == "");
      }
    }
  }
}

TEST_CASE("zero lines, subnormals and the largest numbers", "[.emulation]") {
  for (const Runner& runner : emulating_runners()) {
    using Scales = std::vector<std::pair<double, double>>;
    const Scales floats{{1e-41, 1e30}, {FLT_MAX, 1.0 / 256}, {1e-20, 1e-17}, {1e-38, 1e38}};
    const Scales doubles{{1e-320, 1e300}, {DBL_MAX, 1.0 / 256}, {1e-150, 1e-140}, {1e-308, 1e308}, {1e200, 1e105}};
    for (const auto& [left, right] : runner.blank.a.element == Element::f32 ? floats : doubles) {
      Trial trial(real_product(runner, on_gpu() ? Sizes{200, 200, 100} : Sizes{40, 40, 30}));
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

TEST_CASE("only the tiles that the guard rejects are recomputed, and each once", "[.emulation]") {
  const int64_t rows = on_gpu() ? 32768 : 256;
  const int64_t across = on_gpu() ? 8 : 2;
  for (const Runner& runner : emulating_runners()) {
    if (runner.form != "NNN ddd+"_form) continue;
    Product product = real_product(runner, {rows, 128 * across, on_gpu() ? 512 : 64});
    product.options.beta = 1;  // so that a tile that is computed twice shows
    for (const auto& [first, end] :
         {std::pair<int64_t, int64_t>{0, 0}, {64, on_gpu() ? 512 : 128}, {rows / 2, rows}, {0, rows}}) {
      Trial trial(product);
      trial.unbalance_inputs(first, end);
      CAPTURE(first, end);
      REQUIRE(run_and_judge(runner, trial) == "");
      const uint64_t digest = trial.output_digest();

      trial.reset_output();
      const tg::FallbackCounts counts = count_fallbacks(runner, trial.product());
      CHECK(static_cast<int64_t>(counts.tiles) == rows / 64 * across);
      CHECK(static_cast<int64_t>(counts.recomputed) == (end - first) / 64 * across);
      CHECK(trial.output_digest() == digest);
    }
  }
}

TEST_CASE("lines that are split during the product are there when it reads them", "[.emulation][sanitize]") {
  Random random(5);
  int64_t claims[2] = {};
  for (const Runner& runner : emulating_runners()) {
    if (runner.is_masked() || runner.blank.a.element != Element::f32) continue;
    // Deferring takes many waves of long tiles, so the simulator has only the path that defers both inputs.
    if (!on_gpu() && runner.form != "NTN ddd+"_form) continue;
    for (const Sizes sizes : on_gpu() ? std::vector<Sizes>{{6004, 380, 1132}, {250, 9100, 1100}, {260, 388, 600, 19}}
                                      : std::vector<Sizes>{{4, 4, 1604, 10}}) {
      Product product = real_product(runner, sizes);
      product.options.max_sms = on_gpu() ? random.pick({2, 6, 16}) : 2;
      const size_t bytes = runner.plan(product).workspace_bytes;
      const Buffer stale = allocate(static_cast<int64_t>(bytes), 0x3C);
      product.options.workspace = {stale.get(), bytes};
      Trial trial(product);
      REQUIRE(run_and_judge(runner, trial, on_gpu() ? 1e8 : 1e6) == "");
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
    for (int i = 0; i < (on_gpu() ? 24 : 3); ++i) {
      Trial trial(random_product(runner, random_sizes(runner, random, on_gpu() ? 5e8 : 3e5), random));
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

TEST_CASE("emulated complex products take ordinary data, and fall back on wide-ranging data",
          "[.emulation][sanitize]") {
  Random random(1);
  for (const Runner& runner : emulating_runners(&Product::has_wide_inputs)) {
    if (!is_complex(runner.blank.a.element) || runner.is_masked()) continue;
    for (const int spread : on_gpu() ? std::vector{0, 1, 3, 6, 20} : std::vector{1, 20}) {
      Product product = real_product(runner, {70, 131, on_gpu() ? 400 : 100});
      product.spread = spread;
      Trial trial(product);
      CAPTURE(spread);
      REQUIRE(run_and_judge(runner, trial) == "");
      if (spread <= 1) CHECK(rejected_share(runner, trial.product()) < 1);
      if (spread == 20) CHECK(rejected_share(runner, trial.product()) > 0);
    }
    if (on_gpu()) CHECK(run_and_judge(runner, random_product(runner, {9, 20, 40000}, random)) == "");
  }
}
