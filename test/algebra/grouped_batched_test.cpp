// blas::gemm_grouped_batched, and cuBLAS's routines of that kind for the drop-in to serve.
#include <tilegemm/blas.cuh>

#include "cublas.hpp"
#include "list.hpp"
#include "support/require_ok.hpp"

using namespace algebra;
using support::require_ok;

namespace {

tg::Status grouped(const auto& list) {
  return list.given_to([](auto... arguments) { return tg::blas::gemm_grouped_batched(nullptr, arguments...); });
}

template <class Fixture>
void check_groups(std::vector<Sizes> groups) {
  groups.insert(groups.begin() + 7, {{4097, 4097, 200}, {1, 4097, 4097}, {3, 2, 20000, 2}});
  const Fixture list(groups);
  require_ok(grouped(list));
  list.require_products();
}

}  // namespace

TEST_CASE("groups of any sizes each have their own factors and transposes", "[list]") {
  check_groups<List<float, float, int, cublasOperation_t>>(mixed_groups(300, 200));
  check_groups<List<double, double, int64_t>>(mixed_groups(20, 200));
  check_groups<List<__nv_bfloat16>>(mixed_groups(301, 200));
}

TEST_CASE("bad groups are refused before any runs", "[list]") {
  List<float> list({{4097, 4097, 200}, {4, 4, 4}});
  list.sizes[1] = -1;
  CHECK(std::string(grouped(list).message()).starts_with("in product 1 of the list, A has a batch count of -1"));
  list.sizes[1] = 1;
  list.transb[1] = static_cast<tg::blas::Op>(3);  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
  CHECK(std::string(grouped(list).message()).starts_with("an entry of transb is 3"));
  list.require_untouched();
}

TEST_CASE("cuBLAS's grouped routines give the same", "[.][grouped_in_cublas]") {
  // The drop-in's check compares with the real routines, which would spread a NaN that they should not read.
  constexpr double unread = 7;
  const auto check = [](const auto& list, auto routine) {
    list.given_to([&](auto... arguments) { call_cublas(routine, nullptr, arguments...); });
    list.require_products();
  };
  check(List<float, float, int, cublasOperation_t>(mixed_groups(40, 200), unread), cublasSgemmGroupedBatched);
  check(List<double, double, int64_t, cublasOperation_t>(mixed_groups(10, 200), unread), cublasDgemmGroupedBatched_64);
#if CUBLAS_VERSION >= 120500
  check(List<__half, __half, int, cublasOperation_t>(mixed_groups(40, 200), unread),
        [](auto handle, auto ta, auto tb, auto m, auto n, auto k, auto alpha, auto a, auto lda, auto b, auto ldb,
           auto beta, auto c, auto ldc, auto count, auto sizes) {
          const auto untyped = [](auto pointers) { return reinterpret_cast<void* const*>(pointers); };
          return cublasGemmGroupedBatchedEx(handle, ta, tb, m, n, k, alpha, untyped(a), CUDA_R_16F, lda, untyped(b),
                                            CUDA_R_16F, ldb, beta, untyped(c), CUDA_R_16F, ldc, count, sizes,
                                            CUBLAS_COMPUTE_32F);
        });
#endif
}
