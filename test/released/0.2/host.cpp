// The names of release 0.2.0 that need no GPU.
#include <cmath>
#include <cuda/std/mdspan>
#include <tilegemm/complex.cuh>
#include <tilegemm/dlpack.hpp>
#include <tilegemm/mdspan.hpp>
#include <tilegemm/narrow.cuh>
#include <tilegemm/solve.cuh>
#include <tilegemm/testing/reference.hpp>
#include <tilegemm/testing/scaled_reference.hpp>
#include <tilegemm/testing/simulator.hpp>

#include "program.hpp"

namespace {

namespace ep = tg::epilogue;

constexpr tg::Policy mine{.engine = tg::Engine::simt,
                          .block = tg::Policy::Block{16, 16, 8},
                          .threads = tg::Policy::Grid{4, 8},
                          .split_tiles = 0,
                          .pack = tg::Policy::Inputs{.a = false, .b = false},
                          .cluster_k = 0,
                          .ping_pong = false};

constexpr float left[] = {1, 2, 3, 4};
constexpr float right[] = {5, 6, 7, 8};
constexpr auto a = tg::row_major(left, 2, 2);
constexpr auto b = tg::row_major(right, 2, 2);

struct Swap {
  tg::Pair<float> operator()(float x0, float x1, tg::Coord /*at*/) const { return {.first = x1, .second = x0}; }
};

struct Difference {
  float operator()(float x0, float x1, tg::Coord /*at*/) const { return x1 - x0; }
};

void check_other_arrays() {
  float c[4];
  std::int64_t shape[] = {2, 2};
  const DLTensor tensor{c, {kDLCUDAManaged, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
  EXPECT(
      tg::testing::simulate<mine>(tg::view_of(cuda::std::mdspan(&left[0], 2, 2)), b, tg::view_of<float>(tensor)).ok());
  EXPECT(holds(c, {19, 22, 43, 50}));
  EXPECT(tg::testing::simulate<tg::Policy{.engine = tg::Engine::panel}>(a, a, tg::row_major(c, 2, 2)).ok());
  EXPECT(holds(c, {7, 10, 15, 22}));
  EXPECT(
      tg::testing::simulate<tg::Policy{.engine = tg::Engine::gemv}>(tg::symmetric(a.lower()), b, tg::row_major(c, 2, 2))
          .ok());
  EXPECT(holds(c, {26, 30, 43, 50}));
}

void check_links() {
  float saved[4];
  float sums[2];
  float peak = 0;
  std::int64_t least[2];
  const float two = 2;
  EXPECT(
      tg::testing::simulate<mine>(a, b, tg::discard(2, 2), {},
                                  ep::chain(ep::scale(&two), ep::add(a, &two), ep::map_pairs(Swap{}),
                                            ep::store(tg::row_major(saved, 2, 2)), ep::reduce_rows(ep::Sum{}, sums),
                                            ep::reduce_cols(ep::ArgMin{}, least, 2), ep::reduce_all(ep::Max{}, &peak)))
          .ok());
  EXPECT(holds(saved, {48, 40, 108, 92}) && holds(sums, {88, 200}) && holds(least, {0, 0}) && peak == 108);

  float results[3];
  EXPECT(tg::testing::reference(
             a, tg::interleaved(b, a), tg::row_major(saved, 2, 2), {},
             ep::chain(ep::combine_pairs(Difference{}), ep::reduce_all(ep::SumOfSquares{}, results),
                       ep::reduce_all(ep::AbsMax{}, results + 1), ep::reduce_all(ep::LogSumExp{}, results + 2),
                       ep::reduce_rows(ep::ArgMax{}, least)))
             .ok());
  EXPECT(holds(saved, {-12, -12, -28, -28}) && holds(results, {1856, 28}) && std::abs(results[2] + 11.3069) < 1e-3);
  EXPECT(tg::testing::reference(a, b, tg::row_major(sums, 2, 1), {}, ep::SwiGlu{}).ok() && holds(sums, {418, 2150}));
  EXPECT(tg::testing::reference(a, b, tg::row_major(sums, 2, 1), {}, ep::GeGlu{}).ok() && holds(sums, {418, 2150}));
}

void check_groups() {
  const int ends[] = {1, 2};
  const std::int64_t index[] = {1, 0};
  const float weights[] = {1, 0, 0, 1, 2, 0, 0, 2};
  const tg::Groups groups = tg::groups(ends, 2);
  const auto rows = a.gathered(index, 2).grouped(groups);
  static_assert(decltype(rows)::indexing != 0);
  float c[4];
  EXPECT(groups.count == 2 && tg::testing::simulate<mine>(rows, tg::row_major(weights, 2, 2).batched(2, 4),
                                                          tg::row_major(c, 2, 2).grouped(groups))
                                  .ok());
  EXPECT(holds(c, {3, 4, 2, 4}));
}

void check_narrow() {
  __nv_fp8_e4m3 codes[4];
  float scales[2];
  const float x[] = {448, 224, 112, -56};
  const auto fp8 = tg::autoscaled<1, tg::whole>(tg::row_major(codes, 2, 2), tg::row_major(scales, 2, 1));
  EXPECT(tg::testing::simulate_quantize(tg::row_major(x, 2, 2), fp8).ok() && holds(scales, {1, 0.25}));
  float c[4];
  constexpr tg::Policy bytes{.engine = tg::Engine::mma, .math = tg::Math::fp8_fast_sum, .block = {16, 16}};
  EXPECT(tg::testing::simulate<bytes>(fp8, fp8.transposed(), tg::row_major(c, 2, 2)).ok());
  EXPECT(holds(c, {250880, 37632, 37632, 15680}));

  const __half activations[] = {1, 2};
  const float scale = 0.5;
  const float zero = 8;
  tg::u4 weights[2] = {};
  const auto four_bits =
      tg::scaled<128, tg::whole>(tg::col_major(weights, 2, 2), tg::row_major(&scale, 1, 1), tg::row_major(&zero, 1, 1));
  const float wanted[] = {1, -2, 3, 0.5};
  EXPECT(tg::testing::reference_quantize(tg::row_major(wanted, 2, 2), four_bits).ok());
  EXPECT(tg::testing::simulate<tg::Policy{.engine = tg::Engine::gemv}>(tg::row_major(activations, 1, 2), four_bits,
                                                                       tg::row_major(c, 1, 2))
             .ok());
  EXPECT(holds(c, {7, -1}));

  const tg::s4 signed_codes{0xF2};
  const tg::e2m1 float_codes{0x71};
  EXPECT(tg::testing::reference(tg::row_major(activations, 1, 2), tg::col_major(&signed_codes, 2, 1),
                                tg::row_major(c, 1, 1))
             .ok());
  EXPECT(tg::testing::reference(tg::row_major(activations, 1, 2), tg::col_major(&float_codes, 2, 1),
                                tg::row_major(c + 1, 1, 1))
             .ok());
  EXPECT(holds(c, {0, 12.5}));
}

void check_algebra() {
  using Z = cuda::std::complex<float>;
  const Z z{1, 2};
  Z product{1, 0};
  const auto one_entry = tg::row_major(&z, 1, 1);
  EXPECT(tg::testing::simulate<mine>(tg::hermitian(one_entry.upper()), one_entry.conjugated(),
                                     tg::row_major(&product, 1, 1), {.alpha = 0, .alpha_imag = 1, .beta_imag = 1})
             .ok());
  EXPECT(product == Z{2, 2});

  float x[] = {1, 2, 15, 22};
  EXPECT(tg::testing::simulate_solve(a.lower(), tg::row_major(x, 2, 2)).ok() && holds(x, {1, 2, 3, 4}));
  EXPECT(tg::testing::simulate_multiply_in_place(a.upper(), tg::row_major(x, 2, 2)).ok() && holds(x, {7, 10, 12, 16}));
}

}  // namespace

int main() {
  check_other_arrays();
  check_links();
  check_groups();
  check_narrow();
  check_algebra();
  return 0;
}
