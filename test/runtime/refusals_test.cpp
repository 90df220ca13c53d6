// What the C interface refuses before it looks for a GPU.
#include <tilegemm/tilegemm.cuh>

#include "c_product.hpp"

using namespace support;
namespace tg = tilegemm;

namespace {

void check_refused(const char* words, const auto& change, int32_t in = TILEGEMM_F32) {
  CProduct product(in);
  change(product);
  check_says(product.run(), TILEGEMM_INVALID_ARGUMENT, words);
}

}  // namespace

TEST_CASE("the library has the headers' version") { CHECK(tilegemm_version() == TILEGEMM_VERSION); }

TEST_CASE("a struct must have its size, and may be longer if the rest is zeros") {
  const CProduct product;
  check_says(tilegemm_gemm(&product.a, nullptr, &product.c, nullptr), TILEGEMM_INVALID_ARGUMENT, "B is a null pointer");
  check_refused("the `size` of A is 0", [](CProduct& p) { p.a.size = 0; });
  check_refused("the `size` of the options is 8", [](CProduct& p) { p.options.size = 8; });
  struct {
    tilegemm_link known = tilegemm_link_of(TILEGEMM_RELU);
    int64_t later = 0;
  } links[2];
  for (auto& link : links) link.known.size = sizeof link;
  CProduct empty;
  empty.a.rows = empty.c.rows = 0;
  empty.options.links = &links[0].known;
  empty.options.link_count = 2;
  check_ok(empty.run());
  links[1].later = 1;
  check_says(empty.run(), TILEGEMM_UNSUPPORTED, "only a later version");
}

TEST_CASE("matrices that no typed call could have are refused by name") {
  const tilegemm_matrix floats = square_of(TILEGEMM_F32);
  const tilegemm_matrix halves = square_of(TILEGEMM_F16);
  check_refused("A has type 99", [](CProduct& p) { p.a.type = 99; });
  check_refused("layout -1", [](CProduct& p) { p.b.layout = -1; });
  check_refused("flags 4096", [](CProduct& p) { p.c.flags = 4096; });
  check_refused("its structure must be", [](CProduct& p) { p.a.flags = TILEGEMM_SYMMETRIC; });
  check_refused("its structure must be", [](CProduct& p) { p.a.mask_option = TILEGEMM_UNIT_DIAGONAL; });
  check_refused("it is for a pointer array", [](CProduct& p) { p.a.offset = 4; });
  check_refused("the type of A's index", [](CProduct& p) { p.a.index = {&p, 8, TILEGEMM_F32}; });
  check_refused("the type of A's group_ends", [](CProduct& p) { p.a.group_ends = {&p, 8, TILEGEMM_NONE}; });
  check_refused("must have 8 or 4 bits", [&](CProduct& p) { p.a.scales = &floats; });
  check_refused("must be positive", [&](CProduct& p) { p.a.scales = &floats; }, TILEGEMM_S8);
  check_refused("but no scales", [](CProduct& p) { p.c.flags = TILEGEMM_AUTOSCALED; });
  check_refused("the halves of an interleaved B", [&](CProduct& p) { p.b.odd = &halves; });
  check_refused("the halves of an interleaved B", [](CProduct& p) { p.b.odd = &p.b; });
  check_refused("takes a square product", [](CProduct& p) { p.a.flags = TILEGEMM_BOTH_WAYS; });
  check_refused("has_workspace is 0", [](CProduct& p) { p.options.workspace_bytes = 8; });
  check_refused("the math 7 is unknown", [](CProduct& p) { p.options.math = 7; });
}

TEST_CASE("what would not compile in a typed call is a status with the same words") {
  tilegemm_policy policy = tilegemm_policy_of(TILEGEMM_SIMT);
  policy.vector = 3;
  check_refused("A and B must have the same element type", [](CProduct& p) { p.b.type = TILEGEMM_F64; });
  check_refused("elements must be float, double", [](CProduct&) {}, TILEGEMM_S64);
  check_refused("Math::tf32 is for float inputs", [](CProduct& p) { p.options.math = TILEGEMM_TF32; }, TILEGEMM_F64);
  check_refused("vector must be 1, 2 or 4", [&](CProduct& p) { p.options.policy = &policy; });
  check_refused("groups cut one size", [](CProduct& p) { p.a.group_ends = {nullptr, 0, TILEGEMM_S32}; });
  check_refused("no functor of pairs may follow",
                [](CProduct& p) { p.links.assign(2, tilegemm_link_of(TILEGEMM_SWIGLU)); });
  const CProduct product;
  check_says(tilegemm_solve(&product.a, &product.b, nullptr), TILEGEMM_INVALID_ARGUMENT, "A must be a triangle");
  check_says(tilegemm_quantize(&product.a, &product.c, nullptr), TILEGEMM_INVALID_ARGUMENT, "quantising writes FP8");
}

TEST_CASE("a math with no planes has nothing to prepare, whatever the elements") {
  CHECK(tg::prepared_bytes<tg::Math::native>(tg::Operand::a, tg::row_major<int8_t>(nullptr, 64, 64)) == 0);
  CHECK(tg::prepared_bytes<tg::Math::emulated>(tg::Operand::a, tg::row_major<float>(nullptr, 64, 64)) >= 64 * 64 * 4);
}

TEST_CASE("a faulty link is refused by its number") {
  const auto second = [](const tilegemm_link& link) {
    return [=](CProduct& p) { p.links = {link_with_data(TILEGEMM_SCALE, TILEGEMM_F32), link}; };
  };
  check_refused("in link 1, one of kind 0", second(tilegemm_link_of(0)));
  check_refused("in link 1, D is a null pointer", second(tilegemm_link_of(TILEGEMM_ADD)));
  check_refused("in link 1, the types do not fit", second(link_with_data(TILEGEMM_COL_BIAS, TILEGEMM_C32)));
  check_refused("in link 1, the types do not fit", second(tilegemm_link_of(TILEGEMM_RELU)), TILEGEMM_C32);
  check_refused("is not an identifier", second(source_link(TILEGEMM_SOURCE, "", "F, 0>; int x")));
  check_refused("source or name is a null pointer", second(source_link(TILEGEMM_SOURCE, nullptr)));
  check_refused("a link is a null pointer", [](CProduct& p) { p.options.link_count = 1; });
  check_refused("link_count is -1", [](CProduct& p) { p.options.link_count = -1; });
}

TEST_CASE("a typed call through the library is refused as one in the file is") {
  std::vector<float> memory(64);
  const auto square = tg::row_major(memory.data(), 4, 4);
  const auto other = tg::row_major(memory.data() + 16, 4, 4);
  const auto says = [](const tg::Status& status, const char* words) {
    return std::string(status.message()).find(words) != std::string::npos;
  };
  CHECK(says(tg::gemm(square, square.block(0, 0, 3, 4), other), "A is 4x4 but B is 3x4"));
  CHECK(says(tg::gemm(square.block(1, 0, 4, 4), square, other), "A is block(1, 0, 4, 4)"));
  CHECK(says(tg::gemm(square, square, square), "must not share memory"));
  CHECK(says(tg::gemm(square, square, other, {}, tg::epilogue::col_bias<float>(nullptr)), "column bias is a null"));
  const tg::Plan plan = tg::plan(square, square, other, {.max_sms = -1});
  CHECK(plan.describe() == "refused: max_sms is -1: it must not be negative");
}
