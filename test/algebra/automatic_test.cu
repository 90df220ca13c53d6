// Automatic choice and emulation, on complex and symmetric inputs.
#include <tilegemm/blas.cuh>
#include <tilegemm/solve.cuh>

#include "both_ways.hpp"
#include "support/full_device.hpp"

using namespace algebra;

namespace {

constexpr tg::Policy modular{.engine = tg::Engine::wgmma, .math = tg::Math::emulated};

bool has_hopper_code() {
  const auto none = tg::row_major(static_cast<cuFloatComplex*>(nullptr), 1, 1);
  const tg::Plan plan = tg::plan<modular>(none, none, none);
  if (!plan.status.ok()) support::skip_kernel(plan.status.message());
  return plan.status.ok();
}

}  // namespace

// Every intermediate value is a small integer, so the solution is exact however A is conditioned.
TEST_CASE("an emulated solve runs in the workspace that its plan asks for") {
  if (!has_hopper_code()) return;
  constexpr int64_t n = 4096;
  constexpr tg::Math emulated = tg::Math::emulated;
  Random random(6);
  std::vector<float> triangle(n * n);
  std::vector<float> solution(n * n);
  for (auto* values : {&triangle, &solution})
    std::ranges::generate(*values, [&] { return static_cast<float>(random.pick({-2, -1, 1, 2})); });
  const Vector<float> a_memory(triangle);
  const Vector<float> b_memory(solution);
  const auto a = tg::row_major(a_memory.data(), n, n).lower(tg::unit_diagonal);
  const auto b = tg::row_major(b_memory.data(), n, n);
  require_ok(tg::multiply_in_place<emulated>(a, b));
  CHECK((b_memory.values() != solution));

  const tg::Plan plan = tg::plan_solve<emulated>(a, b);
  require_ok(plan.status);
  const Buffer workspace = allocate(static_cast<int64_t>(plan.workspace_bytes), 0xFF);
  const Vector<tg::FallbackCounts> counts({tg::FallbackCounts{}});
  require_ok(
      tg::solve<emulated>(a, b, {.workspace = {workspace.get(), plan.workspace_bytes}, .fallback = counts.data()}));
  require_same(b_memory.values(), solution);
  const tg::FallbackCounts found = counts.values()[0];
  CHECK(found.recomputed < found.tiles);
}

TEST_CASE("a symmetric input that does not fit its workspace goes through it in windows") {
  constexpr int64_t n = 9000;
  const auto value = [](int64_t i, int64_t j) {
    return static_cast<float>((std::max(i, j) + 2 * std::min(i, j)) % 3 - 1);
  };
  Random random(2);
  Operand<__nv_bfloat16, by_cols> b(n, n, 1, random);
  Operand<__nv_bfloat16, by_rows> a(3, n, 1, random);
  Operand<__nv_bfloat16, by_rows> c(3, n, 1, random);
  b.fill([&](int64_t, int64_t i, int64_t j) { return i >= j ? value(i, j) : NAN; });
  a.fill([&](int64_t, int64_t i, int64_t j) { return j == i * 4001 ? 1 : 0; });
  const Placed result(c);
  const Placed weights(b);
  const Buffer workspace = allocate(70 << 20, 0xFF);
  const auto run = [&](int bytes) {
    return tg::gemm(Placed(a).view(), tg::symmetric(weights.view().lower()), result.view(),
                    {.workspace = {workspace.get(), bytes}});
  };
  CHECK(run(1000).code() == tg::StatusCode::workspace_too_small);
  require_ok(run(70 << 20));
  c.fill([&](int64_t, int64_t i, int64_t j) { return value(i * 4001, j); });
  require_same(result.fetched().values, c.values);
}

TEST_CASE("on a full GPU a symmetric input runs in pieces, and what cannot is out of memory", "[.full]") {
  constexpr int64_t n = 8192;
  const auto a = Vector<__nv_bfloat16>(std::vector<__nv_bfloat16>(3 * n, 1.0F));
  const auto b = Vector<__nv_bfloat16>(std::vector<__nv_bfloat16>(n * n, 2.0F));
  const auto c = Vector<__nv_bfloat16>(std::vector<__nv_bfloat16>(3 * n, NAN));
  const auto run = [&](double alpha) {
    return tg::gemm(tg::row_major(a.data(), 3, n), tg::symmetric(tg::col_major(b.data(), n, n).lower()),
                    tg::row_major(c.data(), 3, n), {.alpha = alpha});
  };
  // This also loads the kernels, which takes memory too.
  require_ok(run(1));
  for (const int64_t mebibytes : {110, 60, 22}) {
    tg::Status status;
    {
      const support::FullDevice full(mebibytes << 20U);
      status = run(static_cast<double>(mebibytes));
      support::require(cudaDeviceSynchronize());
    }
    INFO(mebibytes << " MiB: " << status.message());
    // The pool takes memory 32 MiB at a time.
    CHECK(status.code() == (mebibytes > 32 ? tg::StatusCode::ok : tg::StatusCode::out_of_memory));
    require_same(c.values(),
                 std::vector<__nv_bfloat16>(3 * n, static_cast<float>(2 * n * std::max<int64_t>(mebibytes, 60))));
  }
}

TEST_CASE("a rank-2k update rounds a 16-bit C once") {
  const Vector<__half> a({256.0F, 0.0F, 0.0F, 256.0F});
  const Vector<__half> b({0.0F, 256.0F, -256.0F, 0.0F});
  for (const tg::blas::Op op : {tg::blas::Op::n, tg::blas::Op::t}) {
    const Vector<__half> c({1.0F, 2.0F, 3.0F, 4.0F});
    require_ok(tg::blas::syr2k(nullptr, tg::blas::Fill::lower, op, 2, 2, 1, a.data(), 2, b.data(), 2, 2, c.data(), 2));
    require_same(c.values(), {2.0F, 4.0F, 3.0F, 8.0F});
  }
  check_both_ways<tg::Math::native, __half, by_rows>(700, 333);
  check_both_ways<tg::Math::native, __half, by_cols>(515, 1024);
}
