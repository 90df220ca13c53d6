// Bad arguments are refused by name, and nothing is written.
#include <string>
#include <tilegemm/testing/reference.hpp>
#include <tilegemm/testing/simulator.hpp>

#include "support/cases.hpp"
#include "support/catch.hpp"

namespace tg = tilegemm;

namespace {

constexpr tg::Policy small{.block = {4, 4, 4}, .threads = {2, 2}};

struct Matrices {
  std::vector<float> memory = std::vector<float>(3000, 1);
  float* pa = memory.data();
  float* pb = pa + 1000;
  float* pc = pb + 1000;
  tg::View<float, tg::Layout::row_major> a = tg::row_major(pa, 6, 4);
  tg::View<float, tg::Layout::row_major> b = tg::row_major(pb, 4, 5);
  tg::View<float, tg::Layout::row_major> c = tg::row_major(pc, 6, 5);

  template <class... Arguments>
  void refused(const std::string& words, const Arguments&... arguments) {
    const tg::Status status = tg::testing::simulate<small>(arguments...);
    CAPTURE(words, status.message());
    CHECK(status.code() == tg::StatusCode::invalid_argument);
    CHECK(std::string(status.message()).find(words) != std::string::npos);
    CHECK(memory == std::vector<float>(3000, 1));
  }
};

template <class View>
std::vector<bool> touched(const View& view, const float* base, bool whole) {
  std::vector<bool> marks(400);
  for (int64_t batch = 0; batch < view.batch_count(); ++batch) {
    for (int64_t i = 0; i < view.rows() * view.cols(); ++i) {
      const int64_t row = i / view.cols();
      const int64_t col = i % view.cols();
      if (whole || tg::detail::keeps(view, row, col))
        marks[&tg::detail::element_at(view, batch, row, col) - base] = true;
    }
  }
  return marks;
}

template <class Input, class Output>
void check_overlap(const Input& input, const Output& output, const float* base, bool exact) {
  const std::vector<bool> read = touched(input, base, false);
  const std::vector<bool> written = touched(output, base, geometry_of(output).option == tg::zero_rest);
  bool shared = false;
  for (size_t i = 0; i < read.size(); ++i) shared = shared || (read[i] && written[i]);
  const bool found = tg::detail::views_overlap(tg::detail::erase('A', input), tg::detail::erase('C', output));
  if (found != shared && (found || exact)) FAIL("found " << found << " for an overlap of " << shared);
}

}  // namespace

TEST_CASE_METHOD(Matrices, "bad sizes are refused") {
  refused("A is 6x4 but B is 3x5: the inner sizes differ", a, tg::row_major(pb, 3, 5), c);
  refused("C is 6x4 but the product of A and B is 6x5", a, b, tg::row_major(pc, 6, 4));
  refused("A is -6x4: a size is negative", tg::row_major(pa, -6, 4), b, c);
  refused("B is 4x2147483648: a size is above the limit", a, tg::row_major(pb, 4, int64_t{1} << 31), c);
  refused("A is block(3, 0, 6, 4) of a 8x4 matrix", tg::row_major(pa, 8, 4).block(3, 0, 6, 4), b, c);
}

TEST_CASE_METHOD(Matrices, "bad strides and batches are refused") {
  refused("A has leading dimension 3 but its rows have 4", tg::row_major(pa, 6, 4, 3), b, c);
  refused("B has leading dimension -4 but its columns have 4", a, tg::col_major(pb, 4, 5, -4), c);
  refused("C's extent overflows", a, b, tg::row_major(pc, 6, 5, INT64_MAX / 2));
  refused("A has 3 batches but C has 2", a.batched(3, 24), b, c.batched(2, 30));
  refused("C has a batch count of -1", a, b, c.batched(-1, 30));
  refused("A has batch stride -24", a.batched(2, -24), b, c.batched(2, 30));
  refused("C's batches overlap each other: batch stride 29", a, b, c.batched(2, 29));
  refused("C's batches overlap each other: batch stride 0", a, b, c.batched(2, 0));
  refused("A is a pointer array but has batch stride 24", tg::row_major(tg::pointer_array(&pa, 2), 6, 4).batched(2, 24),
          b, c.batched(2, 30));
}

TEST_CASE_METHOD(Matrices, "absurd batches and blocks are refused, also where nothing is accessed") {
  constexpr int64_t vast = int64_t{1} << 62;
  refused("A's extent overflows", a.batched(4, vast), b, c.batched(4, 30));
  refused("C's extent overflows", a, b, c.batched(INT32_MAX, vast));
  refused("B's extent overflows", a.block(0, 0, 6, 0), b.block(0, 0, 0, 5).batched(4, vast), c.batched(4, 30));
  refused("beyond the address space", tg::row_major(pa, 6, 4, vast).block(5, 0, 1, 4), b, c.block(0, 0, 1, 5));
  refused("row bias has a batch stride that overflows", a, b, c.batched(4, 30), tg::Options{},
          tg::epilogue::row_bias(pa, vast));
  constexpr int side = 1 << 26;
  refused("C's extent overflows", tg::row_major(pa, side, 0), tg::row_major(pb, 0, side),
          tg::row_major(tg::pointer_array(&pc, INT32_MAX), side, side));
}

TEST_CASE_METHOD(Matrices, "bad pointers are refused") {
  refused("B is a null pointer", a, tg::row_major<float>(nullptr, 4, 5), c);
  refused("C is a null pointer", a, b, tg::row_major(tg::pointer_array<float>(nullptr, 2), 6, 5));
  refused("is not aligned to its 4-byte elements",
          tg::row_major(reinterpret_cast<float*>(reinterpret_cast<char*>(pa) + 2), 6, 4), b, c);
  refused("overlaps A", a, b, tg::row_major(pa, 6, 5));
  refused("overlaps B", a, b, tg::row_major(pb + 19, 6, 5));
}

TEST_CASE_METHOD(Matrices, "bad options and epilogues are refused") {
  refused("max_sms is -1", a, b, c, tg::Options{.max_sms = -1});
  refused("the workspace has -8 bytes", a, b, c, tg::Options{.workspace = {pa, -8}});
  refused("mirror_rest needs a square output", a, b, c.lower(tg::mirror_rest));
  refused("C has unit_diagonal", a, b, c.lower(tg::unit_diagonal));
  refused("A has mirror_rest", a.lower(tg::mirror_rest), b, c);
  const auto bad_add = tg::epilogue::chain(tg::epilogue::col_bias(pa), tg::epilogue::add(a));
  refused("D is 6x4 but C is 6x5", a, b, c, tg::Options{}, bad_add);
  refused("column bias is a null", a, b, c, tg::Options{},
          tg::epilogue::chain(tg::epilogue::col_bias<float>(nullptr), tg::epilogue::add(c)));
}

TEST_CASE_METHOD(Matrices, "what is never accessed may be null") {
  const auto null = [](int rows, int cols) { return tg::row_major<float>(nullptr, rows, cols); };
  CHECK(tg::testing::simulate<small>(null(0, 4), null(4, 5), null(0, 5)).ok());
  CHECK(tg::testing::simulate<small>(null(6, 4), null(4, 5), null(6, 5).batched(0, 30)).ok());
  CHECK(tg::testing::simulate<small>(null(6, 0), null(0, 5), c, {.beta = 2}).ok());
  CHECK(tg::testing::simulate<small>(null(6, 4), null(4, 5), c, {.alpha = 0, .beta = 3}).ok());
  CHECK(pc[29] == 6);
}

TEST_CASE_METHOD(Matrices, "blocks of a pointer array are found") {
  float* const outputs[] = {pc + 100, pc};
  const auto batch = tg::row_major(tg::pointer_array(outputs, 2), 8, 8).block(1, 2, 6, 5);
  REQUIRE(tg::testing::simulate<small>(a, b, batch).ok());
  CHECK((pc[9] == 1 && pc[10] == 4 && pc[109] == 1 && pc[110] == 4 && pc[154] == 4 && pc[155] == 1));
}

TEST_CASE("overlap is never claimed falsely, and always found between single matrices of equal ld") {
  const float base[400] = {};
  support::Random random(5);
  for (int i = 0; i < 5000; ++i) {
    const bool exact = random.one_in(2);
    const auto view = [&] {
      const int64_t ld = exact ? 7 : 6 + random.below(3);
      return tg::row_major(base + random.below(50), 1 + random.below(6), 1 + random.below(6), ld)
          .batched(exact ? 1 : 1 + random.below(3), random.below(70));
    };
    check_overlap(view(), view(), base, exact);
    check_overlap(view().transposed(), view().lower(), base, exact);
    check_overlap(view().upper(), view().transposed().lower(), base, exact);
    check_overlap(view().lower(), view().upper(tg::zero_rest), base, exact);
  }
  SUCCEED();
}
