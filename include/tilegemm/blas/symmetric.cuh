// The blas routines with a symmetric or Hermitian input or output.
#pragma once

#include "tilegemm/blas/calls.cuh"

namespace tilegemm {
namespace detail {

// How a square view stands for a symmetric or Hermitian matrix.
struct StoredHalf {
  bool is_lower;
  bool hermitian;

  [[nodiscard]] auto whole(const AnyView auto& square) const {
    return is_lower ? mirrored(square.lower(), hermitian) : mirrored(square.upper(), hermitian);
  }
};

// A product copies a symmetric input out in full. Here only small squares on the diagonal are copied. They then pair up
// into squares of twice the side, again and again, and the block between two is read twice as it is.
template <Math M, AnyView A, AnyView B, AnyView C, class Alpha, class Beta>
static Status multiply_by_blocks(const A& a, StoredHalf half, const B& b, const C& c,
                                 const Factors<Alpha, Beta>& factors, const Options& options) {
  constexpr int leaf = 256;
  const auto order = static_cast<int>(a.rows());
  // All whole squares of one side are a batch, and the last may be smaller. A visit gets its first, and finds the rest.
  const auto for_each_square = [&](int64_t side, const auto& visit) {
    const auto batch = [&](Range first, int64_t count) {
      const auto block = [&](Range rows, Range cols) {
        return a.block(rows.first, cols.first, rows.count, cols.count).batched(count, side * (a.ld() + 1));
      };
      const auto rows_of = [&](const AnyView auto& view, Range rows) {
        const bool is_row_major = spec_of<std::remove_cvref_t<decltype(view)>>.layout == Layout::row_major;
        return view.block(rows.first, 0, rows.count, view.cols()).batched(count, side * (is_row_major ? view.ld() : 1));
      };
      return visit(first, block, rows_of);
    };
    const auto rest = static_cast<int>(order % side);
    if (order >= side) TILEGEMM_TRY(batch({0, static_cast<int>(side)}, order / side));
    return rest > 0 ? batch({order - rest, rest}, 1) : Status{};
  };
  // Only these need a workspace, so one that is too small is refused before anything is written.
  TILEGEMM_TRY(for_each_square(leaf, [&](Range square, const auto& block, const auto& rows_of) {
    return blas_product<M>(half.whole(block(square, square)), rows_of(b, square), rows_of(c, square), factors, options);
  }));
  const Factors<Alpha, double> adding{factors.alpha, 1.0};
  for (int64_t side = leaf; side < order; side *= 2) {
    TILEGEMM_TRY(for_each_square(2 * side, [&](Range square, const auto& block, const auto& rows_of) {
      if (square.count <= side) return Status{};
      const auto top = static_cast<int>(side);
      const Range parts[] = {{square.first, top}, {square.first + top, square.count - top}};
      const Range rows = parts[half.is_lower ? 1 : 0];
      const Range cols = parts[half.is_lower ? 0 : 1];
      const auto opposite = block(rows, cols).transposed();
      TILEGEMM_TRY(blas_product<M>(block(rows, cols), rows_of(b, cols), rows_of(c, rows), adding, options));
      return blas_product<M>(half.hermitian ? opposite.conjugated() : opposite, rows_of(b, rows), rows_of(c, cols),
                             adding, options);
    }));
  }
  return {};
}

template <Math M, AnyView A, AnyView B, AnyView C, class Alpha, class Beta>
static Status multiply_on_left(const A& a, StoredHalf half, const B& b, const C& c, const Factors<Alpha, Beta>& factors,
                               const Options& options) {
  const Options reads{.alpha = factors.alpha.value == 0 ? 0.0 : 1.0};
  TILEGEMM_TRY(check_arguments({erase('A', half.whole(a)), erase('B', b), erase('C', c), reads}, false));
  // A 16-bit C must not be rounded between two products.
  if constexpr (sizeof(ValueOf<C>) > 2) {
    const bool copy_dominates = c.cols() <= 256 && a.rows() * a.rows() >= (1 << 28) / bytes_of<ValueOf<A>>;
    if (copy_dominates && c.cols() > 0 && reads.alpha != 0)
      return multiply_by_blocks<M>(a, half, b, c, factors, options);
  }
  return blas_product<M>(half.whole(a), b, c, factors, options);
}

template <Math M, class In, AnyView B, AnyView C, class Alpha, class Beta>
static Status symmetric_product(bool hermitian, SideFlag side, FillFlag uplo, const In* a, int64_t lda, const B& b,
                                const C& c, const Factors<Alpha, Beta>& factors, const Options& options) {
  TILEGEMM_TRY(first_refusal({side.check("side"), uplo.check("uplo"), factors.check()}));
  const bool is_lower = uplo.is(blas::Fill::lower);
  if (side.is(blas::Side::left))
    return multiply_on_left<M>(col_major(a, c.rows(), c.rows(), lda), {is_lower, hermitian}, b, c, factors, options);
  return multiply_on_left<M>(col_major(a, c.cols(), c.cols(), lda).transposed(), {!is_lower, hermitian}, b.transposed(),
                             c.transposed(), factors, options);
}

// One triangle of C gains op(A) times the transpose of op(B), or if Hermitian its conjugate transpose.
template <class In, class Out, bool Hermitian>
struct RankUpdate {
  FillFlag uplo;
  OpFlag trans;
  int64_t n;
  int64_t k;
  const In* a;
  int64_t lda;
  const In* b;
  int64_t ldb;
  Out* c;
  int64_t ldc;
  Options options;
};

template <Math M, bool WithTranspose = false, class In, class Out, bool Hermitian, class Alpha, class Beta>
static Status add_term(const RankUpdate<In, Out, Hermitian>& update, const Factors<Alpha, Beta>& factors) {
  const auto adjoint = [](const auto& view) { return Hermitian ? view.transposed().conjugated() : view.transposed(); };
  const auto left = [](const auto& view) {
    if constexpr (WithTranspose) {
      return both_ways(view);
    } else {
      return view;
    }
  };
  const bool plain = update.trans.is(blas::Op::n);
  const int64_t rows = plain ? update.n : update.k;
  const int64_t cols = plain ? update.k : update.n;
  const auto a = col_major(update.a, rows, cols, update.lda);
  const auto b = col_major(update.b, rows, cols, update.ldb);
  const auto c = col_major(update.c, update.n, update.n, update.ldc);
  return with_triangle(update.uplo.is(blas::Fill::lower), c, MaskOption::none, [&](const auto& triangle) {
    return plain ? blas_product<M>(left(a), adjoint(b), triangle, factors, update.options)
                 : blas_product<M>(left(adjoint(a)), b, triangle, factors, update.options);
  });
}

// With Twice, C also gains that term's transpose, or its conjugate transpose. This takes a second product, unless C has
// 16 bits and so must not be rounded between the two.
template <Math M, bool Twice, class In, class Out, bool Hermitian, class Alpha, class Beta>
static Status rank_update(RankUpdate<In, Out, Hermitian> update, const Factors<Alpha, Beta>& factors) {
  TILEGEMM_TRY(first_refusal({update.uplo.check("uplo"), update.trans.check("trans")}));
  if (IsComplex<In> && update.trans.is(Hermitian ? blas::Op::t : blas::Op::c))
    return TILEGEMM_REFUSAL(invalid_argument, "trans must be n or %s",
                            Hermitian ? "c for a Hermitian C" : "t for a symmetric C");
  if (Hermitian && factors.beta.value.im != 0)
    return TILEGEMM_REFUSAL(invalid_argument, "beta must be real for a Hermitian C");
  constexpr bool at_once = Twice && sizeof(Out) == 2;
  if (at_once && update.k > max_both_ways_k)
    return TILEGEMM_REFUSAL(invalid_argument, "k is %" PRId64 ", but with a 16-bit C the limit is %d", update.k,
                            max_both_ways_k);
  TILEGEMM_TRY(add_term<M, at_once>(update, factors));
  if constexpr (Twice && !at_once) {
    swap_values(update.a, update.b);
    swap_values(update.lda, update.ldb);
    TILEGEMM_TRY(
        add_term<M>(update, Factors<Alpha, double>{Hermitian ? factors.alpha.conjugate() : factors.alpha, 1.0}));
  }
  if constexpr (Hermitian && IsComplex<Out>) {
    if ((factors.alpha.value == 0 || update.k == 0) && !is_on_device<Beta> && factors.beta.value == 1) return {};
    const int64_t step = update.n > 1 ? update.ldc + 1 : 1;
    return blas_change_entries(row_major(update.c, update.n, 1, step), EntryChange::keep_real_part, nullptr,
                               update.options);
  }
  return {};
}

}  // namespace detail

namespace blas {

// C = alpha * A * B + beta * C on the left side, or alpha * B * A + beta * C on the right. Only one half of A is read.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status symm(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo, std::int64_t m,
                                 std::int64_t n, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                 std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                 const Workspace& workspace = {}) {
  return detail::symmetric_product<M>(false, side, uplo, a, lda, col_major(b, m, n, ldb), col_major(c, m, n, ldc),
                                      detail::Factors<Alpha, Beta>{alpha, beta},
                                      {.stream = stream, .workspace = workspace});
}

// The same with a Hermitian A.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status hemm(cudaStream_t stream, detail::SideFlag side, detail::FillFlag uplo, std::int64_t m,
                                 std::int64_t n, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                 std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                 const Workspace& workspace = {}) {
  return detail::symmetric_product<M>(true, side, uplo, a, lda, col_major(b, m, n, ldb), col_major(c, m, n, ldc),
                                      detail::Factors<Alpha, Beta>{alpha, beta},
                                      {.stream = stream, .workspace = workspace});
}

// One triangle of C = alpha * op(A) * transpose(op(B)) + beta * C. The other is not touched.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status syrkx(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                  std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                  std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  return detail::rank_update<M, false>(
      detail::RankUpdate<In, Out, false>{
          uplo, trans, n, k, a, lda, b, ldb, c, ldc, {.stream = stream, .workspace = workspace}},
      detail::Factors<Alpha, Beta>{alpha, beta});
}

// The same with B = A.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status syrk(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                 std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, Beta beta, Out* c,
                                 std::int64_t ldc, const Workspace& workspace = {}) {
  return syrkx<M>(stream, uplo, trans, n, k, alpha, a, lda, a, lda, beta, c, ldc, workspace);
}

// One triangle of C = alpha * (op(A) * transpose(op(B)) + op(B) * transpose(op(A))) + beta * C.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status syr2k(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                  std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                  std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  return detail::rank_update<M, true>(
      detail::RankUpdate<In, Out, false>{
          uplo, trans, n, k, a, lda, b, ldb, c, ldc, {.stream = stream, .workspace = workspace}},
      detail::Factors<Alpha, Beta>{alpha, beta});
}

// One triangle of C = alpha * op(A) * adjoint(op(B)) + beta * C. Beta is real, and so becomes C's diagonal.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status herkx(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                  std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                  std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  return detail::rank_update<M, false>(
      detail::RankUpdate<In, Out, true>{
          uplo, trans, n, k, a, lda, b, ldb, c, ldc, {.stream = stream, .workspace = workspace}},
      detail::Factors<Alpha, Beta>{alpha, beta});
}

// The same with B = A, and a real alpha.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status herk(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                 std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, Beta beta, Out* c,
                                 std::int64_t ldc, const Workspace& workspace = {}) {
  if (detail::Factors<Alpha, Beta>{alpha, beta}.alpha.value.im != 0)
    return TILEGEMM_REFUSAL(invalid_argument, "alpha must be real for herk");
  return herkx<M>(stream, uplo, trans, n, k, alpha, a, lda, a, lda, beta, c, ldc, workspace);
}

// One triangle of C = alpha * op(A) * adjoint(op(B)) + conj(alpha) * op(B) * adjoint(op(A)) + beta * C.
template <Math M = Math::native, class In, class Out, class Alpha = double, class Beta = double>
[[nodiscard]] static Status her2k(cudaStream_t stream, detail::FillFlag uplo, detail::OpFlag trans, std::int64_t n,
                                  std::int64_t k, Alpha alpha, const In* a, std::int64_t lda, const In* b,
                                  std::int64_t ldb, Beta beta, Out* c, std::int64_t ldc,
                                  const Workspace& workspace = {}) {
  return detail::rank_update<M, true>(
      detail::RankUpdate<In, Out, true>{
          uplo, trans, n, k, a, lda, b, ldb, c, ldc, {.stream = stream, .workspace = workspace}},
      detail::Factors<Alpha, Beta>{alpha, beta});
}

}  // namespace blas
}  // namespace tilegemm
