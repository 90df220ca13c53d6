// The BLAS routines against cuBLAS, with every flag. Small integers make both exact.
#include <tilegemm/blas.cuh>

#include "cublas.hpp"
#include "operand.hpp"

using namespace algebra;
namespace blas = tilegemm::blas;

namespace {

constexpr int ld = 203;
constexpr int batches = 3;

constexpr cublasOperation_t operations[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
constexpr cublasFillMode_t fills[] = {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER};
constexpr cublasSideMode_t sides[] = {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT};
constexpr Sizes sizes[] = {{200, 131, 77}, {1, 5, 3}, {9, 1, 0}};

// Any routine's matrices lie in the corners of these.
template <class T>
class Comparison {
  using Square = Operand<T, by_cols>;

  Square integers(int count) {
    Square square(ld, ld, count, random_);
    square.ld = ld;
    square.fill([&](auto...) { return draw<T>(random_, true); });
    return square;
  }

  // The cube of this triangle's strict part is 0, so that solutions stay small.
  Square nilpotent() {
    Square square = integers(batches);
    square.fill([&](int64_t batch, int64_t i, int64_t j) -> Number {
      if (i == j) return IsComplex<T> && i % 2 == 0 ? Number(0, 1) : random_.pick({1.0, -1.0, 2.0});
      return (i % 3 == 0) != (j % 3 == 0) && std::min(i, j) % 3 == 0 ? square.at(batch, i, j) : 0;
    });
    return square;
  }

  Random random_{sizeof(T)};
  Square start_ = integers(batches);

 public:
  // ours(c) and theirs(c) must leave every element of c's buffer the same, within the slack.
  void compare(const auto& ours, const auto& theirs) const {
    const Placed found(start_);
    const Placed expected(start_);
    require_ok(ours(found));
    theirs(expected);
    require_near(found.fetched().values, expected.fetched().values, [&](size_t /*index*/) { return slack; });
  }

  [[nodiscard]] int64_t stride() const { return start_.stride; }

  Placed<T, by_cols> left{integers(batches)};
  Placed<T, by_cols> right{integers(batches)};
  Placed<T, by_cols> triangles{nilpotent()};
  double slack = 0;
  const T* a = left.data();
  const T* b = right.data();
  T alpha = stored_as<T>({-2, 1});
  T beta = stored_as<T>({3, -1});
};

// Ours and cuBLAS's take the same arguments, in which `c` is the output.
#define SAME(ours, library, theirs, ...)                                     \
  x.compare([&](const auto& c) { return blas::ours(nullptr, __VA_ARGS__); }, \
            [&](const auto& c) { library(theirs, nullptr, __VA_ARGS__); })

template <class T>
void check_general(const Comparison<T>& x, int m, int n, int k) {
  for (const cublasOperation_t ta : operations) {
    for (const cublasOperation_t tb : operations) {
      CAPTURE(ta, tb);
      SAME(gemm, CUBLAS, gemm, ta, tb, m, n, k, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta, c.data(), ld - 2);
      SAME(gemm_strided_batched, CUBLAS, gemmStridedBatched, ta, tb, m, n, k, &x.alpha, x.a, ld, 0, x.b, ld - 1, 0,
           &x.beta, c.data(), ld, x.stride(), batches);
      SAME(gemm_batched, CUBLAS, gemmBatched, ta, tb, m, n, k, &x.alpha, x.left.pointers(), ld, x.right.pointers(),
           ld - 1, &x.beta, c.pointers(), ld, batches);
      // cuBLAS has no gemmt, so its gemm gives one column of the triangle at a time.
      for (const cublasFillMode_t fill : fills) {
        const auto by_columns = [&](const auto& c) {
          for (int j = 0; j < n; ++j) {
            const int top = fill == CUBLAS_FILL_MODE_LOWER ? j : 0;
            CUBLAS(gemm, nullptr, ta, tb, fill == CUBLAS_FILL_MODE_LOWER ? n - j : j + 1, 1, k, &x.alpha,
                   x.a + top * (ta == CUBLAS_OP_N ? 1 : ld), ld, x.b + j * (tb == CUBLAS_OP_N ? ld : 1), ld, &x.beta,
                   c.data() + j * ld + top, ld);
          }
        };
        x.compare(
            [&](const auto& c) {
              return blas::gemmt(nullptr, fill, ta, tb, n, k, x.alpha, x.a, ld, x.b, ld, x.beta, c.data(), ld);
            },
            by_columns);
      }
    }
  }
}

template <class T>
void check_symmetric(const Comparison<T>& x, int m, int n, int k) {
  for (const cublasFillMode_t fill : fills) {
    for (const bool plain : {true, false}) {
      CAPTURE(fill, plain);
      const cublasSideMode_t side = sides[plain ? 0 : 1];
      cublasOperation_t op = plain ? CUBLAS_OP_N : CUBLAS_OP_T;
      SAME(symm, CUBLAS, symm, side, fill, m, n, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta, c.data(), ld - 2);
      SAME(syrk, CUBLAS, syrk, fill, op, m, k, &x.alpha, x.a, ld, &x.beta, c.data(), ld - 2);
      SAME(syrkx, CUBLAS, syrkx, fill, op, m, k, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta, c.data(), ld - 2);
      SAME(syr2k, CUBLAS, syr2k, fill, op, m, k, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta, c.data(), ld - 2);
      if constexpr (IsComplex<T>) {
        op = plain ? CUBLAS_OP_N : CUBLAS_OP_C;
        SAME(hemm, CUBLAS_COMPLEX, hemm, side, fill, m, n, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta, c.data(), ld - 2);
        SAME(herk, CUBLAS_COMPLEX, herk, fill, op, m, k, &x.alpha.x, x.a, ld, &x.beta.x, c.data(), ld - 2);
        SAME(herkx, CUBLAS_COMPLEX, herkx, fill, op, m, k, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta.x, c.data(), ld - 2);
        SAME(her2k, CUBLAS_COMPLEX, her2k, fill, op, m, k, &x.alpha, x.a, ld, x.b, ld - 1, &x.beta.x, c.data(), ld - 2);
      }
    }
  }
}

template <class T>
void check_triangular(Comparison<T>& x, int m, int n) {
  for (int flags = 0; flags < 24; ++flags) {
    const cublasSideMode_t side = sides[flags % 2];
    const cublasFillMode_t fill = fills[flags / 2 % 2];
    const cublasDiagType_t diag = flags / 4 % 2 == 0 ? CUBLAS_DIAG_NON_UNIT : CUBLAS_DIAG_UNIT;
    const cublasOperation_t op = operations[flags / 8];
    CAPTURE(side, fill, diag, op);
    SAME(trmm, CUBLAS, trmm, side, fill, op, diag, m, n, &x.alpha, x.a, ld, x.b, ld - 1, c.data(), ld - 2);
    SAME(trmm, CUBLAS, trmm, side, fill, op, diag, m, n, &x.alpha, x.a, ld, c.data(), ld - 1, c.data(), ld - 1);
    x.compare(
        [&](const auto& c) { return blas::trmm(nullptr, side, fill, op, diag, m, n, x.alpha, x.a, ld, c.data(), ld); },
        [&](const auto& c) {
          CUBLAS(trmm, nullptr, side, fill, op, diag, m, n, &x.alpha, x.a, ld, c.data(), ld, c.data(), ld);
        });
    // cuBLAS's complex division is not exact even here. The entries are under a thousand.
    x.slack = IsComplex<T> ? 4000 * roundoff_of<T> : 0;
    SAME(trsm, CUBLAS, trsm, side, fill, op, diag, m, n, &x.alpha, x.triangles.data(), ld, c.data(), ld - 1);
    SAME(trsm_batched, CUBLAS, trsmBatched, side, fill, op, diag, m, n, &x.alpha, x.triangles.pointers(), ld,
         c.pointers(), ld, batches);
    const Vector<T> factor({x.alpha});
    x.compare(
        [&](const auto& c) {
          return blas::trsm(nullptr, side, fill, op, diag, m, n, blas::on_device(factor.data()), x.triangles.data(), ld,
                            c.data(), ld);
        },
        [&](const auto& c) {
          CUBLAS(trsm, nullptr, side, fill, op, diag, m, n, &x.alpha, x.triangles.data(), ld, c.data(), ld);
        });
    x.slack = 0;
  }
}

template <class T>
void check_all() {
  Comparison<T> x;
  for (const Sizes size : sizes) {
    const auto m = static_cast<int>(size.m);
    const auto n = static_cast<int>(size.n);
    CAPTURE(m, sizeof(T), IsComplex<T>);
    check_general(x, m, n, static_cast<int>(size.k));
    check_symmetric(x, m, n, static_cast<int>(size.k));
    check_triangular(x, m, n);
  }
}

}  // namespace

TEST_CASE("the BLAS routines agree with cuBLAS in complex double") { check_all<cuDoubleComplex>(); }

TEST_CASE("a large Hermitian matrix times a few vectors agrees with cuBLAS") {
  using T = cuDoubleComplex;
  constexpr int order = 4201;
  Random random(5);
  const auto integers = [&](int rows, int cols) {
    Operand<T, by_cols> x(rows, cols, 1, random);
    x.fill([&](auto...) { return draw<T>(random, true); });
    return x;
  };
  const Operand<T, by_cols> square = integers(order, order);
  const Placed a(square);
  const T alpha{-2, 1};
  const T beta{3, -1};
  for (int flags = 0; flags < 4; ++flags) {
    const cublasSideMode_t side = sides[flags % 2];
    const cublasFillMode_t fill = fills[flags / 2];
    const int m = side == CUBLAS_SIDE_LEFT ? order : 3;
    const int n = order + 3 - m;
    const Operand<T, by_cols> vectors = integers(m, n);
    const Operand<T, by_cols> start = integers(m, n);
    const Placed b(vectors);
    const Placed found(start);
    const Placed expected(start);
    CAPTURE(side, fill);
    require_ok(blas::hemm(nullptr, side, fill, m, n, alpha, a.data(), square.ld, b.data(), vectors.ld, beta,
                          found.data(), start.ld));
    CUBLAS_COMPLEX(hemm, nullptr, side, fill, m, n, &alpha, a.data(), square.ld, b.data(), vectors.ld, &beta,
                   expected.data(), start.ld);
    require_ok(blas::symm(nullptr, side, fill, m, n, alpha, a.data(), square.ld, b.data(), vectors.ld, beta,
                          found.data(), start.ld));
    CUBLAS(symm, nullptr, side, fill, m, n, &alpha, a.data(), square.ld, b.data(), vectors.ld, &beta, expected.data(),
           start.ld);
    require_same(found.fetched().values, expected.fetched().values);
  }
}

TEST_CASE("the imaginary parts of a Hermitian diagonal are ignored, and herk zeroes them") {
  using Z = std::complex<double>;
  const Vector<Z> a({{2, NAN}, {0, 1}, NAN, {3, NAN}});
  const Vector<Z> b({1, {0, 1}});
  const Vector<Z> c({NAN, NAN});
  require_ok(
      blas::hemm(nullptr, blas::Side::left, blas::Fill::lower, 2, 1, 1, a.data(), 2, b.data(), 2, 0, c.data(), 2));
  require_same(c.values(), {3, {0, 4}});
  require_ok(blas::herk(nullptr, blas::Fill::lower, blas::Op::n, 2, 1, 1, b.data(), 2, 2, a.data(), 2));
  require_same(a.values(), {5, {0, 3}, NAN, 7});
}

TEST_CASE("a solve applies an alpha on the device before it divides, and a zero there keeps NaN out") {
  using Z = std::complex<double>;
  const auto solved = [](Z alpha, Z a, Z b) {
    const Vector<Z> numbers({alpha, a, b});
    Z* const p = numbers.data();
    require_ok(blas::trsm(nullptr, blas::Side::left, blas::Fill::lower, blas::Op::n, blas::Diag::non_unit, 1, 1,
                          blas::on_device(p), p + 1, 1, p + 2, 1));
    return numbers.values()[2];
  };
  CHECK(solved(0x1p-600, 0x1p-600, 0x1p900) == 0x1p900);
  CHECK(solved(0x1p600, 0x1p600, 0x1p-900) == 0x1p-900);
  CHECK(solved(0, NAN, NAN) == 0.0);
}

// From the headers alone each type is slow to compile, and complex double reaches every routine.
#ifdef TILEGEMM_COMPILED
TEST_CASE("the BLAS routines agree with cuBLAS in float") { check_all<float>(); }
TEST_CASE("the BLAS routines agree with cuBLAS in double") { check_all<double>(); }
TEST_CASE("the BLAS routines agree with cuBLAS in complex float") { check_all<cuComplex>(); }

TEST_CASE("the BLAS routines refuse bad arguments by name") {
  constexpr blas::Op n = blas::Op::n;
  constexpr blas::Op t = blas::Op::t;
  constexpr blas::Fill lower = blas::Fill::lower;
  const Vector<double> memory(std::vector<double>(256, 7));
  const double* const a = memory.data();
  const double* const b = a + 64;
  double* const c = memory.data() + 128;
  const auto right_trmm = [&](int lda, const double* dense) {
    return blas::trmm(nullptr, blas::Side::right, lower, n, blas::Diag::unit, 4, 8, 1, a, lda, dense, 4, c, 4);
  };
  check_refused(blas::gemm(nullptr, n, CUBLAS_OP_CONJG, 4, 4, 4, 1, a, 4, b, 4, 0, c, 4), "transb is 3");
  check_refused(blas::gemm(nullptr, n, t, 4, 4, 4, 1, a, 4, b, 4, static_cast<const double*>(nullptr), c, 4),
                "beta is a null");
  check_refused(blas::gemm(nullptr, n, t, 4, 4, 4, 1, a, 3, b, 4, 0, c, 4), "A has leading dimension 3");
  check_refused(blas::gemm(nullptr, n, t, 4, 4, 4, Number(1, 1), a, 4, b, 4, 0, c, 4), "the elements are real");
  check_refused(blas::syrk(nullptr, CUBLAS_FILL_MODE_FULL, n, 4, 4, 1, a, 4, 0, c, 4), "uplo is 2");
  check_refused(blas::symm(nullptr, blas::Side::right, lower, 4, 8, 1, a, 7, b, 4, 0, c, 4),
                "A has leading dimension 7");
  check_refused(blas::trsm(nullptr, blas::Side::right, lower, t, blas::Diag::unit, 4, 8, 1, a, 8, c, 3),
                "B has leading dimension 3");
  check_refused(right_trmm(7, b), "A has leading dimension 7");
  check_refused(right_trmm(8, c + 1), "overlaps B");
  const auto* const z = reinterpret_cast<const Number*>(a);
  auto* const out = reinterpret_cast<Number*>(c);
  check_refused(blas::herk(nullptr, lower, t, 4, 4, 1, z, 4, 0, out, 4), "trans must be n or c");
  check_refused(blas::syrk(nullptr, lower, blas::Op::c, 4, 4, 1, z, 4, 0, out, 4), "trans must be n or t");
  check_refused(blas::herk(nullptr, lower, n, 4, 4, Number(0, 1), z, 4, 0, out, 4), "alpha must be real");
  check_refused(blas::her2k(nullptr, lower, n, 4, 4, 1, z, 4, z, 4, Number(0, 1), out, 4), "beta must be real");
  CHECK(memory.values() == std::vector<double>(256, 7));
}
#endif
