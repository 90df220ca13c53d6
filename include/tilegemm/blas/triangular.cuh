// The blas routines with a triangular matrix.
#pragma once

#include "tilegemm/blas/calls.cuh"

namespace tilegemm {
namespace detail {

// X is a pointer or a PointerArray.
template <class X>
struct BlasTriangle {
  SideFlag side;
  FillFlag uplo;
  OpFlag trans;
  DiagFlag diag;
  X a;
  int64_t lda;

  [[nodiscard]] bool is_left() const { return side.is(blas::Side::left); }

  // Calls use(op(A)), for an A that fits B.
  template <AnyView B, class Use>
  Status with_view(const B& b, const Use& use) const {
    TILEGEMM_TRY(first_refusal({side.check("side"), uplo.check("uplo"), trans.check("trans"), diag.check("diag")}));
    const int64_t order = is_left() ? b.rows() : b.cols();
    return with_op(trans, a, order, order, lda, [&](const auto& square) {
      const MaskOption diagonal = diag.is(blas::Diag::unit) ? unit_diagonal : MaskOption::none;
      return with_triangle(uplo.is(blas::Fill::lower) == trans.is(blas::Op::n), square, diagonal, use);
    });
  }
};

// An alpha in device memory takes kernels of its own, in the order of one on the host: a solve scales B before it
// divides, and a product scales its result.
template <InPlace Operation, Math M, bool Masked, AnyView A, AnyView B, class Alpha>
static Status overwrite_from_left(const A& a, const B& b, [[maybe_unused]] const Alpha& alpha, const Options& options) {
  if constexpr (!is_on_device<Alpha>) {
    return in_place<Operation, M, BlasPlace, Masked>(a, b, options);
  } else if constexpr (!std::is_same_v<decltype(canonical(alpha.pointer)), const ValueOf<B>*>) {
    static_assert(!sizeof(Alpha), "tilegemm: when B is overwritten, an alpha on the device must have B's element type");
    return {};
  } else {
    constexpr bool solves = Operation == InPlace::solve;
    TILEGEMM_TRY(check_in_place({erase('A', a), erase('B', b), options}, false));
    if (solves) TILEGEMM_TRY(blas_change_entries(b, EntryChange::scale, canonical(alpha.pointer), options));
    TILEGEMM_TRY(in_place<Operation, M, BlasPlace, Masked>(a, b, options));
    return blas_change_entries(b, solves ? EntryChange::clear_if_zero : EntryChange::scale, canonical(alpha.pointer),
                               options);
  }
}

template <InPlace Operation, Math M, bool Masked = false, class X, AnyView B, class Alpha>
static Status overwrite(const BlasTriangle<X>& a, const B& b, Alpha alpha, Options options) {
  const Factors<Alpha, NoFactor> factors{alpha, {}};
  TILEGEMM_TRY(factors.check());
  options = with_factors(options, factors.alpha.value, 0);
  return a.with_view(b, [&](const auto& triangle) {
    return a.is_left()
               ? overwrite_from_left<Operation, M, Masked>(triangle, b, alpha, options)
               : overwrite_from_left<Operation, M, Masked>(triangle.transposed(), b.transposed(), alpha, options);
  });
}

}  // namespace detail

namespace blas {

// B becomes X in op(A) * X = alpha * B on the left side, or X * op(A) = alpha * B on the right.
template <Math M = Math::native, class T, class Alpha = double>
[[nodiscard]] static Status trsm(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo,
                                 detail::OpFlag trans, detail::DiagFlag diag, std::int64_t m, std::int64_t n,
                                 Alpha alpha, const T* a, std::int64_t lda, T* b, std::int64_t ldb,
                                 const Workspace& workspace = {}) {
  return detail::overwrite<detail::InPlace::solve, M>(detail::BlasTriangle<const T*>{side, uplo, trans, diag, a, lda},
                                                      col_major(b, m, n, ldb), alpha,
                                                      {.stream = stream, .workspace = workspace});
}

// The same for each of `batch_count` systems, whose pointers are arrays in device memory.
template <Math M = Math::native, class In, class T, class Alpha = double>
[[nodiscard]] static Status trsm_batched(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo,
                                         detail::OpFlag trans, detail::DiagFlag diag, std::int64_t m, std::int64_t n,
                                         Alpha alpha, In* const* a, std::int64_t lda, T* const* b, std::int64_t ldb,
                                         std::int64_t batch_count, const Workspace& workspace = {}) {
  return detail::overwrite<detail::InPlace::solve, M>(
      detail::BlasTriangle<PointerArray<In>>{side, uplo, trans, diag, {a, batch_count}, lda},
      col_major(pointer_array(b, batch_count), m, n, ldb), alpha, {.stream = stream, .workspace = workspace});
}

// B becomes alpha * op(A) * B on the left side, or alpha * B * op(A) on the right.
template <Math M = Math::native, class T, class Alpha = double>
[[nodiscard]] static Status trmm(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo,
                                 detail::OpFlag trans, detail::DiagFlag diag, std::int64_t m, std::int64_t n,
                                 Alpha alpha, const T* a, std::int64_t lda, T* b, std::int64_t ldb,
                                 const Workspace& workspace = {}) {
  return detail::overwrite<detail::InPlace::multiply, M>(
      detail::BlasTriangle<const T*>{side, uplo, trans, diag, a, lda}, col_major(b, m, n, ldb), alpha,
      {.stream = stream, .workspace = workspace});
}

// The same into C, which is apart from B. Except for 16-bit elements it may also be B itself.
template <Math M = Math::native, class In, class Out, class Alpha = double>
[[nodiscard]] static Status trmm(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo,
                                 detail::OpFlag trans, detail::DiagFlag diag, std::int64_t m, std::int64_t n,
                                 Alpha alpha, const In* a, std::int64_t lda, const In* b, std::int64_t ldb, Out* c,
                                 std::int64_t ldc, const Workspace& workspace = {}) {
  const detail::BlasTriangle<const In*> square{side, uplo, trans, diag, a, lda};
  const detail::Factors<Alpha, detail::NoFactor> factors{alpha, {}};
  const Options options{.stream = stream, .workspace = workspace};
  const auto dense = col_major(b, m, n, ldb);
  const auto out = col_major(c, m, n, ldc);
  if constexpr (std::is_same_v<In, Out> && sizeof(In) >= 4 &&
                (!detail::is_on_device<Alpha> || std::is_same_v<Alpha, detail::DeviceFactor<In>>)) {
    if (b == c && ldb == ldc) return detail::overwrite<detail::InPlace::multiply, M, true>(square, out, alpha, options);
  }
  return square.with_view(dense, [&](const auto& triangle) {
    if (square.is_left()) return detail::blas_product<M>(triangle, dense, out, factors, options);
    TILEGEMM_TRY(detail::check_right_side(triangle, dense, out, factors.alpha.value));
    return detail::blas_product<M>(dense, triangle, out, factors, options);
  });
}

}  // namespace blas
}  // namespace tilegemm
