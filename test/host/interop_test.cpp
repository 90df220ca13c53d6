// Views of mdspans and DLPack tensors. The reference multiplies them, and refuses what a call would.
#include <array>
#include <numeric>
#include <tilegemm/dlpack.hpp>
#include <tilegemm/mdspan.hpp>
#include <tilegemm/testing/reference.hpp>

#include "support/catch.hpp"

namespace tg = tilegemm;
namespace cs = cuda::std;

namespace {

using Values = std::vector<float>;

// A view's entries, row by row, as its product with the identity gives them. If the view is refused, the reason.
struct Outcome {
  Values entries;
  std::string message;
};

Outcome outcome_of(const auto& view) {
  Values identity(view.cols() * view.cols());
  for (std::int64_t i = 0; i < view.cols(); ++i) identity[i * (view.cols() + 1)] = 1;
  Values c(view.batch_count() * view.rows() * view.cols());
  const tg::Status status = tg::testing::reference(
      view, tg::row_major(identity.data(), view.cols(), view.cols()),
      tg::row_major(c.data(), view.rows(), view.cols()).batched(view.batch_count(), view.rows() * view.cols()));
  return {c, status.message()};
}

bool says(const auto& view, const std::string& words) {
  return outcome_of(view).message.find(words) != std::string::npos;
}

float* counting() {
  static Values numbers(32);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  return numbers.data();
}

auto strided(int rows, int cols, int down, int across) {
  using Extents = cs::dextents<int, 2>;
  return cs::mdspan<const float, Extents, cs::layout_stride>(counting(),
                                                             {Extents(rows, cols), cs::array<int, 2>{down, across}});
}

}  // namespace

TEST_CASE("an mdspan becomes a view") {
  using Matrix = cs::dextents<int, 2>;
  CHECK(outcome_of(tg::view_of(cs::mdspan<float, Matrix>(counting(), 2, 3))).entries == Values{0, 1, 2, 3, 4, 5});
  CHECK(outcome_of(tg::view_of(cs::mdspan<float, Matrix, cs::layout_left>(counting(), 2, 3))).entries ==
        Values{0, 2, 4, 1, 3, 5});
  CHECK(outcome_of(tg::view_of(cs::mdspan<float, cs::extents<int, 2, 1, 2>>(counting()))).entries ==
        Values{0, 1, 2, 3});
  CHECK(outcome_of(tg::view_of(strided(2, 2, 5, 1))).entries == Values{0, 1, 5, 6});
  CHECK(outcome_of(tg::view_of<tg::Layout::col_major>(strided(2, 2, 1, 5))).entries == Values{0, 5, 1, 6});
  CHECK(outcome_of(tg::view_of(strided(3, 1, 4, 12))).entries == Values{0, 4, 8});
  CHECK(says(tg::view_of(strided(2, 2, 1, 5)), "A is column-major"));
  CHECK(says(tg::view_of(strided(2, 2, 8, 2)).transposed(), "A has no stride of 1"));
}

TEST_CASE("a DLPack tensor becomes a view") {
  std::array<std::int64_t, 3> shape{2, 2, 2};
  std::array<std::int64_t, 3> strides{9, 3, 1};
  DLTensor tensor{counting(), {kDLCUDA, 0}, 3, {kDLFloat, 32, 1}, shape.data(), strides.data(), sizeof(float)};
  const auto view = [&] { return tg::view_of<const float>(tensor); };
  CHECK(outcome_of(view()).entries == Values{1, 2, 4, 5, 10, 11, 13, 14});
  CHECK(says(tg::view_of<float, tg::Layout::col_major>(tensor), "A is row-major"));
  strides = {0, -2, 1};
  CHECK(says(view(), "leading dimension -2"));
  strides = {0, 0, 1};
  CHECK(says(view(), "leading dimension 0"));
  tensor.strides = nullptr;
  CHECK(outcome_of(view()).entries == Values{1, 2, 3, 4, 5, 6, 7, 8});
  tensor.device.device_type = kDLCPU;
  CHECK(says(view(), "no GPU can reach"));
  tensor.dtype.code = kDLInt;
  CHECK(says(view(), "dtype is not"));
  tensor.ndim = 1;
  CHECK(says(view(), "neither 2 nor 3"));
}
