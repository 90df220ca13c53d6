// The names of release 0.1.0 that need no GPU.
#include <cmath>
#include <cstring>
#include <tilegemm/testing/reference.hpp>
#include <tilegemm/testing/simulator.hpp>

#include "program.hpp"

namespace {

constexpr tg::Policy mine{.engine = tg::Engine::simt,
                          .math = tg::Math::native,
                          .block = {8, 8, 4},
                          .threads = {2, 2},
                          .vector = 4,
                          .stages = 2,
                          .cluster = {1, 1},
                          .split_k = 2};

void check_views() {
  float x[64] = {};
  const auto view = tg::col_major(x, 4, 3, 5).batched(2, 20);
  EXPECT(view.data() == x && view.rows() == 4 && view.cols() == 3 && view.ld() == 5);
  EXPECT(view.batch_count() == 2 && view.batch_stride() == 20 && view.block(1, 2, 2, 1).data() == x + 11);
  using Upper = decltype(view.lower().transposed());
  static_assert(Upper::layout == tg::Layout::row_major && Upper::structure == tg::Structure::upper);
  static_assert(decltype(view)::layout == tg::Layout::col_major &&
                decltype(view.lower())::structure == tg::Structure::lower);
  static_assert(std::is_same_v<Upper::element_type, float> && tg::max_size == 2147483647);
  static_assert(tg::unit_diagonal == tg::MaskOption::unit_diagonal && tg::zero_rest == tg::MaskOption::zero_rest &&
                tg::mirror_rest == tg::MaskOption::mirror_rest && tg::MaskOption{} == tg::MaskOption::none);
  const Input from_mutable = tg::row_major(x, 2, 2, 2);
  EXPECT(from_mutable.data() == x);
}

void check_statuses() {
  const tg::Status fine;
  EXPECT(fine.ok() && fine.code() == tg::StatusCode::ok && fine.cuda_error() == cudaSuccess);
  for (const tg::StatusCode code :
       {tg::StatusCode::invalid_argument, tg::StatusCode::unsupported, tg::StatusCode::workspace_too_small,
        tg::StatusCode::out_of_memory, tg::StatusCode::cuda_error}) {
    const tg::Status status(code, cudaSuccess, "%d", 7);
    EXPECT(!status.ok() && std::strcmp(status.message(), "7") == 0);
  }
}

template <class Run>
void check_products(const Run& run) {
  const float a[] = {1, 2, 3, 4};
  const float b[] = {5, 6, 7, 8};
  float c[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  const auto x = tg::row_major(a, 2, 2);
  const auto y = tg::row_major(b, 2, 2);
  const auto z = tg::row_major(c, 2, 2);
  EXPECT(run(x, y, z, tg::Options{.alpha = 2, .beta = 1}, tg::epilogue::Identity{}).ok() && holds(c, 39, 45, 87, 101));
  EXPECT(run(x.lower(tg::unit_diagonal), y.upper(), z.lower(tg::zero_rest), tg::Options{}, tg::epilogue::Identity{})
             .ok() &&
         holds(c, 5, 0, 15, 26));
  EXPECT(run(x, y, z.lower(tg::mirror_rest), tg::Options{}, tg::epilogue::Identity{}).ok() && holds(c, 19, 43, 43, 50));

  float* const outputs[] = {c + 4, c};
  const tg::PointerArray<float> batch = tg::pointer_array(outputs, 2);
  const auto place = [](float value, tg::Coord at) {
    return value + static_cast<float>(at.row + 2 * at.col + 100 * at.batch);
  };
  EXPECT(run(x, y, tg::col_major(batch, 2, 2), tg::Options{}, place).ok() && holds(c, 119, 144, 124, 153));
  EXPECT(tg::row_major(batch, 2, 2, 2).batch_count() == 2 && tg::col_major(batch, 2, 2, 2).ld() == 2);
  EXPECT(run(x, tg::row_major(b, 1, 2), z, tg::Options{}, tg::epilogue::Identity{}).code() ==
         tg::StatusCode::invalid_argument);
}

void check_policies() {
  EXPECT(mine == mine && mine != tg::Policy{} && mine.block == tg::Policy::Block{8, 8, 4} &&
         mine.threads == tg::Policy::Grid{2, 2});
  EXPECT(tg::to_string(mine) ==
         "{.engine = tg::Engine::simt, .math = tg::Math::native, .block = {8, 8, 4}, .threads = {2, 2}, "
         ".vector = 4, .stages = 2, .cluster = {1, 1}, .split_k = 2}");
  const double a[] = {1, 2, 3, 4};
  double c[4] = {};
  const auto x = tg::row_major(a, 2, 2);
  char little[8];
  const tg::Workspace workspace{little, sizeof little};
  EXPECT(workspace.given() && workspace.data() == little && workspace.bytes() == 8);
  EXPECT(tg::testing::simulate<mine>(x, x, tg::row_major(c, 2, 2), {.workspace = workspace}).code() ==
         tg::StatusCode::workspace_too_small);
  EXPECT(tg::testing::simulate(x, x, tg::row_major(c, 2, 2), {1, 0, nullptr, {}, 1}).ok() && holds(c, 7, 10, 15, 22));
}

}  // namespace

int main() {
  check_views();
  check_statuses();
  check_products([](const auto&... arguments) { return tg::testing::simulate<mine>(arguments...); });
  check_products([](const auto&... arguments) { return tg::testing::reference(arguments...); });
  check_policies();
  return 0;
}
