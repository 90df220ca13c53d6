// tg::prepare as a user calls it.
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/header_only.hpp"

namespace support {
namespace {

constexpr tg::Policy packing{.engine = wgmma, .math = emulated, .block = {64, 128}};
constexpr Form form = "NTN"_form;
using V = Views<float, float, form>;

bool says(const tg::Status& status, const char* words) { return std::strstr(status.message(), words) != nullptr; }

}  // namespace

TEST_CASE("a prepared view serves as either input of a symmetric product, until it is changed", "[.emulation]") {
  const Runner path = runner<packing, float, form>();
  Trial trial(exact_product(path, {200, 200, 300}));
  trial.share_inputs();
  const Product& p = trial.product();
  const size_t bytes = tg::prepared_bytes<emulated>(tg::Operand::a, V::a(p));
  const Buffer memory = allocate(static_cast<int64_t>(bytes), 0xFF);
  const auto [status, a] = tg::prepare<emulated>(tg::Operand::a, V::a(p), {memory.get(), bytes});
  REQUIRE(status.ok());
  if (!path.plan(p).status.ok()) return skip_test("emulation needs an sm_90a build and a Hopper GPU");
  REQUIRE(tg::gemm<packing>(a, a.transposed(), V::c(p)).ok());
  CHECK(trial.faults() == "");

  const auto workspace_of = [&](const auto& x) {
    return tg::plan<packing>(x, a.transposed(), V::c(p)).workspace_bytes;
  };
  CHECK(workspace_of(a) < 2048);
  CHECK(workspace_of(a.block(0, 0, 200, 300)) == workspace_of(V::a(p)));
  CHECK(workspace_of(a.batched(1, 0)) == workspace_of(V::a(p)));
  CHECK(workspace_of(a.lower()) == workspace_of(V::a(p)));
  CHECK(says(tg::plan<packing>(V::a(p).transposed(), a, tg::row_major<float>(nullptr, 300, 300)).status,
             "B was prepared as the other operand"));
}

TEST_CASE("a preparation that cannot be made is refused, and writes nothing") {
  const Buffer memory = allocate(1 << 20, 7);
  char* const bytes = static_cast<char*>(memory.get());
  const auto b = tg::row_major(static_cast<const float*>(memory.get()), 64, 64);
  const size_t needed = tg::prepared_bytes<emulated>(tg::Operand::b, b);
  const auto status_of = [](const auto& view, tg::Workspace room) {
    return tg::prepare<emulated>(tg::Operand::b, view, room).status;
  };
  CHECK(status_of(b, {bytes + 16384, needed - 1}).code() == tg::StatusCode::workspace_too_small);
  CHECK(says(status_of(b, {nullptr, needed}), "null pointer"));
  CHECK(says(status_of(b, {bytes + 16380, needed}), "overlaps"));
  CHECK(says(status_of(b.block(1, 0, 64, 64), {bytes + 16384, needed}), "does not fit"));
  CHECK(status_of(b.block(0, 0, 0, 64), {}).ok());
  CHECK(tg::prepared_bytes<native>(tg::Operand::b, b) == 0);
  CHECK(tg::prepare<native>(tg::Operand::b, b, {}).status.ok());
  CHECK(fetch(bytes, 1 << 20) == std::vector<char>(1 << 20, 7));
}

}  // namespace support
