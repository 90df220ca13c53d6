// Complex and symmetric products as users write them, with explicit policies, so that the simulator runs them too.
#include "both_ways.hpp"
#include "support/full_device.hpp"

using namespace algebra;
namespace ep = tg::epilogue;

namespace {

using Single = std::complex<float>;
using Seen = cuda::std::complex<float>;

constexpr tg::Policy tensor{.engine = tg::Engine::mma, .block = {32, 32, 8}, .stages = 2};
constexpr tg::Policy scalar{.engine = tg::Engine::simt, .block = {16, 32, 4}, .threads = {4, 8}};

struct Twist {
  TILEGEMM_HOST_DEVICE Seen operator()(Seen x, tg::Coord at) const {
    return conj(x) * Seen(static_cast<float>(at.row % 3), static_cast<float>(at.col % 2));
  }
};

}  // namespace

TEST_CASE("conjugation holds at k = 1") {
  const Vector<Single> i(std::vector<Single>(3, {0, 1}));
  const Vector<Single> c(std::vector<Single>(6, NAN));
  require_ok(gemm<scalar>(tg::row_major(i.data(), 2, 1), tg::row_major(i.data(), 3, 1).transposed().conjugated(),
                          tg::col_major(c.data(), 2, 3)));
  CHECK(c.values() == std::vector<Single>(6, 1));
}

TEST_CASE("epilogues, links and gathers take complex numbers", "[sanitize]") {
  Random random(5);
  const auto filled = [&](int64_t rows, int64_t cols) {
    Operand<Single, by_rows> operand(rows, cols, 1, random);
    operand.fill([&](auto...) { return draw<Single>(random, true); });
    return operand;
  };
  std::vector operands{filled(37, 9), filled(9, 35), filled(37, 35), filled(37, 35), filled(37, 35), filled(2, 37)};
  const std::vector<int> index{3, 36, -1, 0, 7};
  const auto run = [&](const auto& product, const auto& view, const int* rows) {
    Single* const vectors = view(5).data();
    const auto chain = ep::chain(ep::row_scale(vectors), ep::add(view(3).conjugated(), Single(1, -2)),
                                 ep::store(view(4)), Twist{}, ep::reduce_rows(ep::Sum{}, vectors + operands[5].ld));
    const auto scattered = view(2).gathered(rows, 5);
    const auto five = [&](int i) { return view(i).block(0, 0, 5, 35); };
    const auto short_chain = ep::chain(ep::scale(vectors), ep::store(five(4)));
    require_ok(product(view(0), view(1), view(2), tg::Options{.beta = 1, .alpha_imag = 2}, chain));
    require_ok(
        product(view(0).gathered(rows, 5), view(1).conjugated(), scattered, tg::Options{.beta_imag = 1}, short_chain));
  };
  operands[5].indirect = false;
  const std::vector<Placed<Single, by_rows>> placed(operands.begin(), operands.end());
  run([](const auto&... arguments) { return gemm<tensor>(arguments...); }, [&](int i) { return placed[i].view(); },
      Vector(index).data());
  run([](const auto&... arguments) { return tg::testing::reference(arguments...); },
      [&](int i) { return operands[i].on_host(); }, index.data());
  for (size_t i = 0; i < operands.size(); ++i) require_same(placed[i].fetched().values, operands[i].values);
}

TEST_CASE("complex and symmetric arguments are refused by name") {
  const Vector<Single> memory(std::vector<Single>(64, 7));
  const auto a = tg::row_major(memory.data(), 3, 3, 8);
  const auto b = tg::col_major(memory.data() + 24, 3, 3);
  const auto c = tg::col_major(memory.data() + 40, 3, 3);
  check_refused(gemm<scalar>(a, b, c.conjugated()), "C is conjugated");
  check_refused(gemm<scalar>(tg::hermitian(a.block(0, 0, 2, 3).lower()), b, c.block(0, 0, 2, 3)),
                "Hermitian matrix is square");
  check_refused(gemm<scalar>(tg::symmetric(c.transposed().lower()), b, c), "overlaps A");
  auto* const halfway = reinterpret_cast<Single*>(reinterpret_cast<float*>(memory.data()) + 1);
  check_refused(gemm<scalar>(tg::row_major(halfway, 3, 3), b, c), "not aligned");
  const auto real = tg::row_major(static_cast<float*>(nullptr), 0, 0);
  check_refused(tg::testing::reference(real, real, real, {.alpha_imag = 1}), "the elements are real");
  CHECK(memory.values() == std::vector<Single>(64, 7));
}

TEST_CASE("a product that goes both ways sums its two terms before it rounds", "[sanitize]") {
  check_both_ways<scalar, __half, by_rows>(37, 21);
  check_both_ways<scalar, __half, by_cols>(37, 21);
}

#ifndef __CUDACC__
TEST_CASE("on a full device a symmetric input goes through it in small pieces, or else is out of memory") {
  constexpr int64_t n = 1500;
  const std::vector<double> ones(n * n, 1);
  std::vector<double> c(n, NAN);
  const auto run = [&](double alpha) {
    return tg::testing::simulate<tg::Policy{.block = {64, 1, 16}, .threads = {16, 1}}>(
        tg::symmetric(tg::row_major(ones.data(), n, n).lower()), tg::col_major(ones.data(), n, 1),
        tg::row_major(c.data(), n, 1), {.alpha = alpha});
  };
  {
    const support::FullDevice full(7 << 20);
    require_ok(run(1));
  }
  const support::FullDevice full(100);
  CHECK(run(2).code() == tg::StatusCode::out_of_memory);
  CHECK(c == std::vector<double>(n, n));
}
#endif
