// The last stage of Math::emulated, in the simulator, with the guard's verdicts preset.
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

using namespace support;
using namespace tilegemm::detail;

namespace {

constexpr Form form = "NNN ldd"_form;
constexpr char dead_halves = '\xFF';

// Returns whether the memory of each input's halves was overwritten.
Packing recompute(const Product& p, bool rejected) {
  using V = Views<float, float, form>;
  Simulator::facts() = {.multiprocessors = 3, .code = {90, true}};
  const tg::Plan plan = support::plan<tg::Policy{.engine = wgmma, .math = emulated}>(V::a(p), V::b(p), V::c(p),
                                                                                     p.options, V::epilogue(p));
  REQUIRE(plan.status.ok());
  const Launch& launch = plan.notes.launch;
  const ScratchLayout& layout = launch.option.scratch;
  const Buffer memory = allocate(layout.bytes, dead_halves);
  char* const scratch = static_cast<char*>(memory.get());
  auto problem = make_problem(V::a(p), V::b(p), V::c(p), p.options, V::epilogue(p));
  problem.shape.batches = layout.piece_batches;
  std::fill_n(scratch + layout.verdicts_at, verdict_index(problem.shape, layout.piece_batches, 0, 0), rejected);
  new (scratch + layout.tally_at) Tally{.any_rejected = rejected};

  Simulator device(nullptr);
  CHECK(enqueue_recomputation(Piece(problem, launch.schedule, layout, scratch), launch, device).ok());
  Simulator::facts() = {};
  const auto overwritten = [&](const InputCopy& copy) {
    return std::count(scratch + copy.at, scratch + copy.at + 4, dead_halves) < 4;
  };
  return {overwritten(layout.a), overwritten(layout.b)};
}

Product product_of(Sizes sizes) {
  Product product = exact_product({blank_product(Element::f32, Element::f32, form, native)}, sizes);
  product.b.batches = 1;
  return product;
}

}  // namespace

TEST_CASE("rejected tiles are recomputed, from aligned copies of the inputs that need one") {
  for (const Sizes sizes : {Sizes{70, 131, 67, 2}, Sizes{70, 132, 67}, Sizes{70, 131, 68}, Sizes{70, 132, 68}}) {
    Trial trial(product_of(sizes));
    const Packing packed = recompute(trial.product(), true);
    CHECK(trial.faults() == "");
    CHECK(packed.a == (sizes.k % 4 != 0));
    CHECK(packed.b == (sizes.n % 4 != 0));
  }
}

TEST_CASE("if no tile is rejected, nothing is copied or written") {
  Trial trial(product_of({70, 131, 67}));
  const uint64_t before = trial.output_digest();
  const Packing packed = recompute(trial.product(), false);
  CHECK((!packed.a && !packed.b));
  CHECK(trial.output_digest() == before);
}

TEST_CASE("a shared input's halves survive for the next piece of a batch") {
  Trial trial(product_of({70, 131, 67, 4}));
  trial.product().options.workspace = {nullptr, 90'000};
  const Packing packed = recompute(trial.product(), true);
  CHECK((packed.a && !packed.b));
}
