// The last stage of Math::emulated, in the simulator, with the guard's verdicts preset.
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/header_only.hpp"

using namespace support;
using namespace tilegemm::detail;

namespace {

constexpr Form form = "NNN ldd"_form;
constexpr char dead_halves = '\xFF';
constexpr Signature signature{{ElementType::f32}, {ElementType::f32}, Major::k, Major::mn,
                              ElementType::f32,   Cut::none,          true};

struct FallbackKernels {
  static constexpr KernelList list{{PlainMethod::packing(signature), recomputation_for(signature, true).spec}, 2};
};

// Returns whether the memory of each input's halves was overwritten.
tg::Policy::Inputs recompute(const support::Product& p, bool rejected) {
  using V = Views<float, float, form>;
  Simulator::facts() = {.multiprocessors = 3, .code = {90, true}};
  const tg::Plan plan = support::plan<tg::Policy{.engine = wgmma, .math = emulated}>(V::a(p), V::b(p), V::c(p),
                                                                                     p.options, V::epilogue(p));
  Simulator::facts() = {};
  REQUIRE(plan.status.ok());
  const ScratchLayout& layout = plan.decision.choice.best.scratch;
  const support::Buffer memory = allocate(layout.bytes, dead_halves);
  const auto product =
      product_of({erase('A', V::a(p)), erase('B', V::b(p)), erase('C', V::c(p)), p.options}, signature);
  Piece piece(product, plan.decision, static_cast<char*>(memory.get()), 0);
  piece.add_sink = add_matrix_sink;
  std::fill_n(piece.at(guard_verdicts), Verdicts::count(layout.piece_rows, layout.piece_cols) * layout.piece_batches,
              rejected);
  new (verdicts_of(piece).tally) Tally{.any_rejected = rejected};

  Simulator device = Backend<Simulator>::with<FallbackKernels>(nullptr);
  SplitHalfMethod::enqueue_fallback(piece, device);
  CHECK(device.status().ok());
  const auto overwritten = [&](const BufferName& part) {
    return std::count(piece.at(part), piece.at(part) + 4, dead_halves) < 4;
  };
  return {overwritten(input_copies[0]), overwritten(input_copies[1])};
}

support::Product shared_b_product(Sizes sizes) {
  auto product =
      exact_product({.blank = blank_product(Element::f32, Element::f32, form, native), .automatic = true}, sizes);
  product.b.batches = 1;
  return product;
}

}  // namespace

TEST_CASE("rejected tiles are recomputed, from aligned copies of the inputs that need one") {
  for (const Sizes sizes : {Sizes{70, 131, 67, 2}, Sizes{70, 132, 67}, Sizes{70, 131, 68}, Sizes{70, 132, 68}}) {
    Trial trial(shared_b_product(sizes));
    const tg::Policy::Inputs packed = recompute(trial.product(), true);
    CHECK(trial.faults() == "");
    CHECK(packed.a == (sizes.k % 4 != 0));
    CHECK(packed.b == (sizes.n % 4 != 0));
  }
}

TEST_CASE("if no tile is rejected, nothing is copied or written") {
  Trial trial(shared_b_product({70, 131, 67}));
  const uint64_t before = trial.output_digest();
  const tg::Policy::Inputs packed = recompute(trial.product(), false);
  CHECK((!packed.a && !packed.b));
  CHECK(trial.output_digest() == before);
}

TEST_CASE("a shared input's halves survive for the next piece of a batch") {
  Trial trial(shared_b_product({70, 131, 67, 4}));
  trial.product().options.workspace = {nullptr, 90'000};
  const tg::Policy::Inputs packed = recompute(trial.product(), true);
  CHECK((packed.a && !packed.b));
}
