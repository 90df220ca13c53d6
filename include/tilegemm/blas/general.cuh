// The blas routines for general matrices.
#pragma once

#include "tilegemm/blas/calls.cuh"

namespace tilegemm {
namespace detail {

// A or B of a product, as the caller gave it. X is a pointer or a PointerArray.
template <class X>
struct BlasInput {
  OpFlag op;
  X x;
  int64_t ld;
  int64_t stride = 0;
};

template <Math M, class X, class Y, AnyView C, class Alpha, class Beta>
static Status general_product(BlasInput<X> a, BlasInput<Y> b, int64_t k, const C& c,
                              const Factors<Alpha, Beta>& factors, const Options& options) {
  TILEGEMM_TRY(first_refusal({a.op.check("transa"), b.op.check("transb")}));
  return with_op(a.op, a.x, c.rows(), k, a.ld, [&](const auto& left) {
    return with_op(b.op, b.x, k, c.cols(), b.ld, [&](const auto& right) {
      return blas_product<M>(left.batched(c.batch_count(), a.stride), right.batched(c.batch_count(), b.stride), c,
                             factors, options);
    });
  });
}

}  // namespace detail

namespace blas {

// C = alpha * op(A) * op(B) + beta * C, for each of `batch_count` matrices.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status gemm_strided_batched(cudaStream_t stream, detail::OpFlag transa, detail::OpFlag transb,
                                                 std::int64_t m, std::int64_t n, std::int64_t k, Alpha alpha,
                                                 const In* a, std::int64_t lda, std::int64_t stride_a, const In* b,
                                                 std::int64_t ldb, std::int64_t stride_b, Beta beta, Out* c,
                                                 std::int64_t ldc, std::int64_t stride_c, std::int64_t batch_count,
                                                 const Workspace& workspace = {}) {
  return detail::general_product<M, const In*, const In*>(
      {transa, a, lda, stride_a}, {transb, b, ldb, stride_b}, k, col_major(c, m, n, ldc).batched(batch_count, stride_c),
      detail::Factors<Alpha, Beta>{alpha, beta}, {.stream = stream, .workspace = workspace});
}

// C = alpha * op(A) * op(B) + beta * C
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status gemm(cudaStream_t stream, detail::OpFlag transa, detail::OpFlag transb, std::int64_t m,
                                 std::int64_t n, std::int64_t k, Alpha alpha, const In* a, std::int64_t lda,
                                 const In* b, std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                 const Workspace& workspace = {}) {
  return gemm_strided_batched<M>(stream, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,
                                 workspace);
}

// The same for each of `batch_count` matrices, whose pointers are arrays in device memory.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status gemm_batched(cudaStream_t stream, detail::OpFlag transa, detail::OpFlag transb,
                                         std::int64_t m, std::int64_t n, std::int64_t k, Alpha alpha, In* const* a,
                                         std::int64_t lda, In* const* b, std::int64_t ldb, Beta beta, Out* const* c,
                                         std::int64_t ldc, std::int64_t batch_count, const Workspace& workspace = {}) {
  return detail::general_product<M, PointerArray<In>, PointerArray<In>>(
      {transa, {a, batch_count}, lda}, {transb, {b, batch_count}, ldb}, k,
      col_major(pointer_array(c, batch_count), m, n, ldc), detail::Factors<Alpha, Beta>{alpha, beta},
      {.stream = stream, .workspace = workspace});
}

// One triangle of C = alpha * op(A) * op(B) + beta * C. The other is not touched.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status gemmt(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag transa,
                                  detail::OpFlag transb, std::int64_t n, std::int64_t k, Alpha alpha, const In* a,
                                  std::int64_t lda, const In* b, std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  TILEGEMM_TRY(uplo.check("uplo"));
  return detail::with_triangle(
      uplo.is(Fill::lower), col_major(c, n, n, ldc), MaskOption::none, [&](const auto& triangle) {
        return detail::general_product<M, const In*, const In*>({transa, a, lda}, {transb, b, ldb}, k, triangle,
                                                                detail::Factors<Alpha, Beta>{alpha, beta},
                                                                {.stream = stream, .workspace = workspace});
      });
}

}  // namespace blas
}  // namespace tilegemm
