// Column-major routines in cuBLAS's argument order, with a stream in place of the handle. docs/cublas.md is the manual.
#pragma once

// The CMake target tilegemm::compiled defines this. The header then holds no kernels, and is plain C++.
#ifdef TILEGEMM_COMPILED
#include "tilegemm/runtime/compiled.hpp"
#else
#include "tilegemm/tilegemm.cuh"
#endif
#include "tilegemm/runtime/blas_factors.hpp"

namespace tilegemm {
namespace blas {

// The values are cuBLAS's.
enum class Op { n, t, c };
enum class Side { left, right };
enum class Fill { lower, upper };
enum class Diag { non_unit, unit };

// An alpha or a beta that the kernel reads from device memory.
template <class T>
constexpr detail::DeviceFactor<T> on_device(const T* pointer) {
  return {pointer};
}

}  // namespace blas

namespace detail {

// The factors take the place of the options' own.
template <Math M, AnyView A, AnyView B, AnyView C, class Alpha, class Beta>
static Status blas_product(const A& a, const B& b, const C& c, const Factors<Alpha, Beta>& factors,
                           const Options& options) {
  return factors.apply(c, options, [&](const Options& scaled, const auto&... functor) {
#ifdef TILEGEMM_COMPILED
    if constexpr (sizeof...(functor) == 0) {
      return call_compiled<M>(a, b, c, scaled);
    } else if constexpr (!requires { gemm<M>(a, b, c, scaled, functor...); }) {
      static_assert(sizeof...(functor) == 0,
                    "tilegemm: tilegemm::compiled has no kernels for on_device: compile this file as CUDA, and include "
                    "<tilegemm/tilegemm.cuh> too");
      return Status{};
    } else
#endif
      return gemm<M>(a, b, c, scaled, functor...);
  });
}

// Whether Given is one of cuBLAS's enums, but not the one for Enum. Without its header they are known by their members.
template <class Given, class Enum>
concept OtherCublasFlag = (requires { Given::CUBLAS_OP_N; } && !std::is_same_v<Enum, blas::Op>) ||
                          (requires { Given::CUBLAS_SIDE_LEFT; } && !std::is_same_v<Enum, blas::Side>) ||
                          (requires { Given::CUBLAS_FILL_MODE_LOWER; } && !std::is_same_v<Enum, blas::Fill>) ||
                          (requires { Given::CUBLAS_DIAG_UNIT; } && !std::is_same_v<Enum, blas::Diag>);

// One of the enums above, or a C enum with the same values.
template <class Enum, Enum Last>
struct Flag {
  int value;

  template <class Given>
    requires std::is_enum_v<Given>
  Flag(Given given) : value(static_cast<int>(given)) {
    static_assert(std::is_same_v<Given, Enum> || (std::is_convertible_v<Given, int> && !OtherCublasFlag<Given, Enum>),
                  "tilegemm: this flag is of another kind than its place takes: the order is side, uplo, trans, diag");
  }

  [[nodiscard]] bool is(Enum other) const { return value == static_cast<int>(other); }

  [[nodiscard]] Status check(const char* name) const {
    constexpr int last = static_cast<int>(Last);
    if (value >= 0 && value <= last) return {};
    return TILEGEMM_REFUSAL(invalid_argument, "%s is %d: it must be in 0...%d", name, value, last);
  }
};

using OpFlag = Flag<blas::Op, blas::Op::c>;
using SideFlag = Flag<blas::Side, blas::Side::right>;
using FillFlag = Flag<blas::Fill, blas::Fill::upper>;
using DiagFlag = Flag<blas::Diag, blas::Diag::unit>;

// Calls use(view) with op(X), which is rows x cols. X is a pointer or a PointerArray.
template <class X, class Use>
Status with_op(OpFlag op, X x, int64_t rows, int64_t cols, int64_t ld, const Use& use) {
  return op.is(blas::Op::n) ? use(col_major(x, rows, cols, ld)) : use(row_major(x, rows, cols, ld));
}

template <AnyView V, class Use>
Status with_triangle(bool lower, const V& view, MaskOption option, const Use& use) {
  return lower ? use(view.lower(option)) : use(view.upper(option));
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
  TILEGEMM_TRY(transa.check("transa"));
  TILEGEMM_TRY(transb.check("transb"));
  const detail::Factors<Alpha, Beta> factors{alpha, beta};
  TILEGEMM_TRY(factors.check());
  return detail::with_op(transa, a, m, k, lda, [&](const auto& left) {
    return detail::with_op(transb, b, k, n, ldb, [&](const auto& right) {
      return detail::blas_product<M>(left.batched(batch_count, stride_a), right.batched(batch_count, stride_b),
                                     col_major(c, m, n, ldc).batched(batch_count, stride_c), factors,
                                     {.stream = stream, .workspace = workspace});
    });
  });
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
  TILEGEMM_TRY(transa.check("transa"));
  TILEGEMM_TRY(transb.check("transb"));
  const detail::Factors<Alpha, Beta> factors{alpha, beta};
  TILEGEMM_TRY(factors.check());
  return detail::with_op(transa, pointer_array(a, batch_count), m, k, lda, [&](const auto& left) {
    return detail::with_op(transb, pointer_array(b, batch_count), k, n, ldb, [&](const auto& right) {
      return detail::blas_product<M>(left, right, col_major(pointer_array(c, batch_count), m, n, ldc), factors,
                                     {.stream = stream, .workspace = workspace});
    });
  });
}

// One triangle of C = alpha * op(A) * op(B) + beta * C. The other is not touched.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status gemmt(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag transa,
                                  detail::OpFlag transb, std::int64_t n, std::int64_t k, Alpha alpha, const In* a,
                                  std::int64_t lda, const In* b, std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  TILEGEMM_TRY(uplo.check("uplo"));
  TILEGEMM_TRY(transa.check("transa"));
  TILEGEMM_TRY(transb.check("transb"));
  const detail::Factors<Alpha, Beta> factors{alpha, beta};
  TILEGEMM_TRY(factors.check());
  return detail::with_triangle(
      uplo.is(Fill::lower), col_major(c, n, n, ldc), MaskOption::none, [&](const auto& triangle) {
        return detail::with_op(transa, a, n, k, lda, [&](const auto& left) {
          return detail::with_op(transb, b, k, n, ldb, [&](const auto& right) {
            return detail::blas_product<M>(left, right, triangle, factors, {.stream = stream, .workspace = workspace});
          });
        });
      });
}

// One triangle of C = alpha * op(A) * transpose(op(B)) + beta * C. The other is not touched.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status syrkx(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                  std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                  std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  TILEGEMM_TRY(uplo.check("uplo"));
  TILEGEMM_TRY(trans.check("trans"));
  const detail::Factors<Alpha, Beta> factors{alpha, beta};
  TILEGEMM_TRY(factors.check());
  const Options options{.stream = stream, .workspace = workspace};
  return detail::with_triangle(
      uplo.is(Fill::lower), col_major(c, n, n, ldc), MaskOption::none, [&](const auto& triangle) {
        return trans.is(Op::n) ? detail::blas_product<M>(col_major(a, n, k, lda), row_major(b, k, n, ldb), triangle,
                                                         factors, options)
                               : detail::blas_product<M>(row_major(a, n, k, lda), col_major(b, k, n, ldb), triangle,
                                                         factors, options);
      });
}

// One triangle of C = alpha * op(A) * transpose(op(A)) + beta * C.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status syrk(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                 std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, Beta beta, Out* c,
                                 std::int64_t ldc, const Workspace& workspace = {}) {
  return syrkx<M>(stream, uplo, trans, n, k, alpha, a, lda, a, lda, beta, c, ldc, workspace);
}

// One triangle of C = alpha * (op(A) * transpose(op(B)) + op(B) * transpose(op(A))) + beta * C, as two products.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status syr2k(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                  std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                  std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  TILEGEMM_TRY(syrkx<M>(stream, uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc, workspace));
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the second term has them the other way round
  return syrkx<M>(stream, uplo, trans, n, k, alpha, b, ldb, a, lda, 1.0, c, ldc, workspace);
}

// C = alpha * op(A) * B on the left side, or alpha * B * op(A) on the right, with A triangular. C must not overlap B.
template <Math M = Math::native, class In, class Out, class Alpha = double>
[[nodiscard]] static Status trmm(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo,
                                 detail::OpFlag trans, detail::DiagFlag diag, std::int64_t m, std::int64_t n,
                                 Alpha alpha, const In* a, std::int64_t lda, const In* b, std::int64_t ldb, Out* c,
                                 std::int64_t ldc, const Workspace& workspace = {}) {
  TILEGEMM_TRY(side.check("side"));
  TILEGEMM_TRY(uplo.check("uplo"));
  TILEGEMM_TRY(trans.check("trans"));
  TILEGEMM_TRY(diag.check("diag"));
  const detail::Factors<Alpha, detail::NoFactor> factors{alpha, {}};
  TILEGEMM_TRY(factors.check());
  const Options options{.alpha = factors.alpha.value, .stream = stream, .workspace = workspace};
  const auto dense = col_major(b, m, n, ldb);
  const auto out = col_major(c, m, n, ldc);
  const std::int64_t order = side.is(Side::left) ? m : n;
  if (side.is(Side::right)) {
    // The product would call the triangle B, so the arguments are first checked under this routine's names.
    using detail::erase;
    TILEGEMM_TRY(detail::check_arguments(
        {erase('A', col_major(a, n, n, lda)), erase('B', dense.transposed()), erase('C', out.transposed()), options},
        false));
  }
  return detail::with_op(trans, a, order, order, lda, [&](const auto& square) {
    const MaskOption diagonal = diag.is(Diag::unit) ? unit_diagonal : MaskOption::none;
    return detail::with_triangle(uplo.is(Fill::lower) == trans.is(Op::n), square, diagonal, [&](const auto& triangle) {
      return side.is(Side::left) ? detail::blas_product<M>(triangle, dense, out, factors, options)
                                 : detail::blas_product<M>(dense, triangle, out, factors, options);
    });
  });
}

}  // namespace blas
}  // namespace tilegemm
