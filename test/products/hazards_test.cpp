// Inputs of the kinds that have broken other GEMM libraries, on every kernel path. Every product here also has NaN
// in masked halves, in padding and in an output that beta = 0 must not read.
#include "support/cases.hpp"
#include "support/catch.hpp"

using namespace support;

namespace {

template <class Change>
void check_on_every_path(Sizes sizes, const Change& change) {
  for (const Runner& runner : usable_runners()) {
    Product product = exact_product(runner, sizes);
    change(product);
    CHECK(run_and_judge(runner, product) == "");
  }
}

void check_on_every_path(Sizes sizes) {
  check_on_every_path(sizes, [](Product& /*product*/) {});
}

// On the GPU every path has both. The simulator is slow, so there paths have them by turns.
std::vector<bool> both_ways(const Runner& runner) {
  if (on_gpu() || runner.is_header_only) return {false, true};
  return {(&runner - usable_runners().data()) % 2 == 0};
}

void set_ld(Matrix& matrix, int64_t ld) {
  matrix.ld = ld;
  matrix.stride = matrix.lines() * ld;
}

void check_partly_aligned_arrays(Sizes sizes) {
  check_on_every_path(sizes, [](Product& p) {
    p.options.beta = 1;
    int64_t gap = 1;
    for (Matrix* matrix : p.matrices()) {
      matrix->indirect = true;
      matrix->stride += gap * matrix->packed();
      gap = gap % 4 == 0 ? 1 : 2 * gap;
    }
  });
}

void check_short_sums(bool (*takes_part)(const Runner&)) {
  const auto check = [&](Sizes sizes, int64_t ld, int64_t offset, double beta) {
    for (const Runner& runner : usable_runners()) {
      if (!takes_part(runner) || !runner.blank.is_plain()) continue;
      Product product = exact_product(runner, sizes);
      product.probed = runner.blank.probed;
      set_ld(product.c, tg::detail::round_up<int64_t>(product.c.length(), 32) + ld);
      product.c.offset += offset;
      product.options.beta = beta;
      REQUIRE(run_and_judge(runner, product) == "");
    }
  };
  check(on_gpu() ? Sizes{4500, 1052, 7} : Sizes{140, 156, 3}, 16, 0, 0);
  check(on_gpu() ? Sizes{4500, 1055, 7} : Sizes{275, 159, 3}, on_gpu() ? 1 : 8, 3, 1);
}

// Without counts to keep, the probe is no epilogue at all.
bool leaves_sums_alone(const Product& p) { return p.is_plain() && p.link_count == (p.has(LinkKind::functor) ? 1 : 0); }

}  // namespace

TEST_CASE("sizes far below a tile", "[hazards][sanitize]") {
  check_on_every_path({2, 4, 3});
  check_on_every_path({1, 1, 1});
}

TEST_CASE("views that the TMA cannot read", "[hazards]") {
  for (const Runner& runner : usable_runners()) {
    for (const bool is_shifted : both_ways(runner)) {
      Product product = exact_product(runner, {64, 64, 64});
      for (Matrix* matrix : product.matrices()) {
        if (!is_shifted) set_ld(*matrix, matrix->length() + 1);
        matrix->offset += is_shifted ? 1 : 0;
      }
      CHECK(run_and_judge(runner, product) == "");
    }
  }
}

TEST_CASE("pointer arrays in which only some matrices are aligned", "[hazards][sanitize][many_blocks]") {
  check_partly_aligned_arrays(on_gpu() ? Sizes{264, 320, 136, 9} : Sizes{16, 24, 16, 3});
}

TEST_CASE("a batch stride of 0, and one that is never used", "[hazards]") {
  check_on_every_path({32, 64, 32, 3}, [](Product& p) { p.b.stride = 0; });
  check_on_every_path({32, 32, 32}, [](Product& p) { p.a.stride = p.b.stride = p.c.stride = 7; });
}

TEST_CASE("many short sums, into rows that begin at different places in a cache line",
          "[hazards][sanitize][many_blocks]") {
  check_short_sums([](const Runner& runner) { return on_gpu() || runner.policy.engine == tg::Engine::small_k; });
}

// A policy with tiny tiles runs the cases tagged many_blocks in millions of blocks, too many for racecheck.
TEST_CASE("partly aligned arrays and short sums in fewer blocks, for slow tools", "[.sanitize]") {
  check_partly_aligned_arrays({72, 40, 136, 3});
  check_short_sums(
      [](const Runner& runner) { return runner.automatic || runner.policy.engine == tg::Engine::small_k; });
}

TEST_CASE("stores end where a ragged row does", "[hazards]") {
  check_on_every_path({32, on_gpu() ? 470 : 70, 8}, [](Product& p) { set_ld(p.c, 512); });
}

TEST_CASE("with k = 0 or alpha = 0 the inputs are not read", "[hazards][sanitize]") {
  check_on_every_path({3, 3, 0}, [](Product& p) { p.options.beta = 1; });
  check_on_every_path({3, 3, 16}, [](Product& p) { p.options = {.alpha = 0, .beta = 2}; });
}

TEST_CASE("the other triangle stays as it was", "[hazards]") { check_on_every_path({6, 6, on_gpu() ? 500 : 150}); }

TEST_CASE("a unit diagonal ends where k does", "[hazards]") {
  check_on_every_path({40, 40, 21}, [](Product& p) {
    for (Matrix* input : {&p.a, &p.b})
      input->option = input->structure == tg::Structure::dense ? input->option : tg::unit_diagonal;
  });
}

TEST_CASE("an output that is an input is refused, and nothing is written", "[hazards]") {
  for (const Runner& runner : usable_runners([](const Product& p) { return p.c.exists(); })) {
    Trial trial(exact_product(runner, {16, 16, 16}));
    Product aliased = trial.product();
    aliased.a.buffer = aliased.c.data();
    const uint64_t before = trial.output_digest();
    INFO(describe(aliased));
    CHECK(runner.run(aliased).code() == tg::StatusCode::invalid_argument);
    CHECK(trial.output_digest() == before);
  }
}

TEST_CASE("blocks of one matrix are accepted: C22 -= A21 * A12", "[hazards]") {
  for (const Runner& runner :
       usable_runners([](const Product& p) { return p.is_plain() && p.a.element == p.c.element; })) {
    Trial trial(exact_product(runner, {24, 24, 24}));
    const Buffer home = allocate(int64_t{48} * 48 * runner.blank.c.element_bytes(), 0xFF);
    Product p = trial.product();
    p.options = {.alpha = -1, .beta = 1};
    trial.product().options = p.options;
    trial.reset_output();
    // The three matrices move into one buffer, and C moves back to be judged.
    const auto move_lines = [](const Matrix& to, const Matrix& from) {
      const int64_t bytes = to.element_bytes();
      for (int line = 0; line < from.lines(); ++line) {
        copy_bytes(static_cast<char*>(to.buffer) + (to.offset + line * to.ld) * bytes,
                   static_cast<char*>(from.buffer) + (from.offset + line * from.ld) * bytes, from.length() * bytes);
      }
    };
    for (const auto& [matrix, offset] : {std::pair{&p.a, 24 * 48}, {&p.b, 24}, {&p.c, 24 * 48 + 24}}) {
      const Matrix original = *matrix;
      matrix->buffer = home.get();
      matrix->offset = offset;
      matrix->ld = 48;
      move_lines(*matrix, original);
    }
    REQUIRE(runner.run(p).ok());
    move_lines(trial.product().c, p.c);
    REQUIRE(trial.faults() == "");
  }
}

TEST_CASE("partial sums keep the accumulator's precision", "[hazards]") {
  for (const Runner& runner : usable_runners(&Product::has_wide_inputs)) {
    // A symmetric B would be as wide as k is long.
    if (runner.blank.b.symmetry != Symmetry::none) continue;
    Trial trial(exact_product(runner, on_gpu() ? Sizes{64, 24, 14336} : Sizes{4, 4, 300}));
    const Product& p = trial.product();
    assign(p.a, [](int64_t /*row*/, int64_t /*k*/) { return 1; });
    assign(p.b, [&](int64_t k, int64_t /*col*/) { return k == 0 ? 2048 : k == 1 ? 1 : k == p.b.rows - 1 ? -2048 : 0; });
    REQUIRE(run_and_judge(runner, trial) == "");
  }
}

TEST_CASE("float is not silently rounded to TF32", "[hazards]") {
  for (const Runner& runner : usable_runners(leaves_sums_alone)) {
    if (runner.blank.a.element != Element::f32) continue;
    Trial trial(exact_product(runner, {16, 16, 1}));
    assign(trial.product().a, [](int64_t /*row*/, int64_t /*k*/) { return 1024.75; });
    assign(trial.product().b, [](int64_t /*k*/, int64_t /*col*/) { return 1; });
    REQUIRE(runner.run(trial.product()).ok());
    // Where TF32 runs, it rounds to nearest and does not truncate. For automatic choice it is only a permission.
    const double found = values_of(trial.product().c)[0];
    const bool asked = runner.blank.math == tg::Math::tf32;
    CHECK((found == (asked ? 1025 : 1024.75) || (asked && runner.automatic && found == 1024.75)));
  }
}

TEST_CASE("interleaved batches, as of attention heads", "[hazards]") {
  const int64_t length = on_gpu() ? 512 : 24;
  const int64_t heads = on_gpu() ? 16 : 3;
  const int64_t width = on_gpu() ? 64 : 16;
  for (const Runner& runner : usable_runners()) {
    for (const bool are_scores : both_ways(runner)) {
      const Sizes sizes = are_scores ? Sizes{length, length, width, heads} : Sizes{length, width, length, heads};
      Product product = exact_product(runner, sizes);
      product.probed = runner.blank.probed;
      for (Matrix* matrix : {&product.a, &product.b, &product.odd, &product.c}) {
        matrix->stride = matrix->length();
        matrix->ld = heads * matrix->length();
      }
      REQUIRE(run_and_judge(runner, product) == "");
      // The call must take as fast a path as it does for packed batches.
      if (product.is_plain()) CHECK(runner.plan(product).policy == runner.plan(exact_product(runner, sizes)).policy);
    }
  }
}

TEST_CASE("with alpha = 0 and beta = 1, -0 stays -0", "[hazards]") {
  for (const Runner& runner : usable_runners(leaves_sums_alone)) {
    for (const double beta : {1, 2}) {
      Product product = exact_product(runner, {5, 5, 16});
      product.options = {.alpha = 0, .beta = beta};
      Trial trial(product);
      assign(trial.product().c, [](int64_t /*row*/, int64_t /*col*/) { return -0.0; });
      REQUIRE(runner.run(trial.product()).ok());
      CHECK(std::signbit(values_of(trial.product().c)[0]));
    }
  }
}

TEST_CASE("a batch goes through a small workspace in pieces, and the epilogue still knows its batch", "[hazards]") {
  int in_pieces = 0;
  for (const Runner& runner : usable_runners()) {
    for (const bool shared : both_ways(runner)) {
      Product product = exact_product(runner, on_gpu() ? Sizes{131, 133, 135, 7} : Sizes{21, 23, 35, 7});
      product.probed = runner.blank.probed;
      if (shared) product.a.batches = 1;
      Trial trial(product);
      const size_t bytes = runner.plan(trial.product()).workspace_bytes * 6 / 10;
      const Buffer memory = allocate(static_cast<int64_t>(bytes), 0xFF);
      trial.product().options.workspace = {memory.get(), bytes};
      const tg::Plan plan = runner.plan(trial.product());
      if (!plan.status.ok() || plan.decision.choice.best.scratch.piece_batches >= plan.decision.request.shape.batches)
        continue;
      REQUIRE(run_and_judge(runner, trial) == "");
      if (product.probed) ++in_pieces;
    }
  }
  CHECK(in_pieces > 0);
}

TEST_CASE("a workspace may have any address and contents, and is not overrun", "[hazards][sanitize]") {
  for (const Runner& runner : usable_runners()) {
    Trial trial(exact_product(runner, {37, 35, runner.blank.b.symmetry == Symmetry::none ? 301 : 35, 2}));
    Product& product = trial.product();
    const auto bytes = static_cast<int64_t>(runner.plan(product).workspace_bytes);
    const Buffer memory = allocate(bytes + 65, 0xFF);
    char* const workspace = static_cast<char*>(memory.get()) + 1;
    if (bytes > 0 && !runner.automatic) {
      product.options.workspace = {workspace, 100};
      INFO(describe(product));
      CHECK(runner.run(product).code() == tg::StatusCode::workspace_too_small);
    }
    product.options.workspace = {workspace, bytes};
    REQUIRE(run_and_judge(runner, trial) == "");
    CHECK(fetch(workspace + bytes, 64) == std::vector<char>(64, '\xFF'));
  }
}
