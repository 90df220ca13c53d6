// Math::emulated on inputs that are hard for it.
#include <cfloat>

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
      // These kernels of halves give all of a block's rows one verdict.
      const bool is_shared = runner.policy.engine == tg::Engine::mma || runner.policy.split_in_registers.b;
      const int64_t team = is_shared && product.a.element == Element::f32 ? runner.policy.block.m : 64;
      CHECK(static_cast<int64_t>(counts.recomputed) == (end - first / team * team) / 64 * across);
      CHECK(trial.output_digest() == digest);
    }
  }
}

TEST_CASE("entries that change smoothly along k, or a few doubtful sums, reject no tile", "[.emulation][sanitize]") {
  for (const Runner& runner : emulating_runners()) {
    if (runner.blank.a.element != Element::f32) continue;
    Trial trial(real_product(runner, on_gpu() ? Sizes{300, 300, 700} : Sizes{20, 24, 200}));
    const Product& product = trial.product();
    const auto falling = [](int64_t line, int64_t k) {
      return std::ldexp(uniform(line * 1000 + k), -static_cast<int>(k / 64 % 4 * 15));
    };
    const auto rising = [&](int64_t k, int64_t line) {
      return std::ldexp(uniform(line * 999 + k), static_cast<int>(k / 64 % 4 * 15));
    };
    assign(product.a, falling);
    assign(product.b, rising);
    REQUIRE(run_and_judge(runner, trial) == "");
    CHECK(rejected_share(runner, product) == 0);

    // Rows 3 and 19 lose all their other entries beside an outlier, which meets a zero in columns 5 and 14.
    assign(product.a,
           [](int64_t row, int64_t k) { return k == 9 && (row == 3 || row == 19) ? 1e12 : uniform(row * 1000 + k); });
    assign(product.b, [](int64_t k, int64_t col) {
      return k == 9 && (col == 5 || col == 14) ? 0 : 1 + uniform(col * 999 + k) / 2;
    });
    trial.reset_output();
    REQUIRE(run_and_judge(runner, trial) == "");
    if (!runner.is_masked()) CHECK(rejected_share(runner, product) == 0);
  }
}

TEST_CASE("sums that were large before they cancelled reject no tile", "[.emulation][sanitize]") {
  for (const Runner& runner : emulating_runners()) {
    if (runner.blank.a.element != Element::f32 || runner.is_masked()) continue;
    Trial trial(real_product(runner, on_gpu() ? Sizes{300, 300, 256} : Sizes{20, 24, 256}));
    const Product& product = trial.product();
    // Every line has a lossy entry, and the second half of each sum undoes the first.
    const auto entry = [](int64_t line, int64_t k) { return k == 0 ? 1e-12 : 2 + uniform(line * 1000 + k); };
    assign(product.a, [&](int64_t row, int64_t k) { return entry(row, k % 128); });
    assign(product.b, [&](int64_t k, int64_t col) { return k < 128 ? entry(col, k) : -entry(col, k - 128); });
    REQUIRE(run_and_judge(runner, trial) == "");
    const tg::Policy& policy = runner.policy;
    const bool watches = policy.engine == tg::Engine::wgmma && policy.split_in_registers == tg::Policy::Inputs{};
    CHECK(rejected_share(runner, product) == (watches ? 0 : 1));
  }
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
      const tg::Policy::Inputs as_floats = runner.policy.split_in_registers;
      const bool uses_planes = (planes[0] != nullptr && !as_floats.a) || (planes[1] != nullptr && !as_floats.b);
      if (uses_planes && product.a.cols > 0 && product.options.alpha != 0 && product.c.batches == 1)
        CHECK(runner.plan(product).workspace_bytes < workspace_bytes);
      if (i % 4 == 0 || product.c.batches > 1) continue;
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
