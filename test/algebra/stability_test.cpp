// The solve's residuals beside cuBLAS's, and its part of the contract.
#include <tilegemm/blas.cuh>

#include "cublas.hpp"
#include "operand.hpp"
#include "support/stream.hpp"

using namespace algebra;
namespace blas = tilegemm::blas;

namespace {

using Triangle = std::vector<std::vector<double>>;

// Factors a Gaussian kernel's matrix, which is shifted so that its condition number is about 10^6.
Triangle cholesky_factor(int64_t n) {
  Triangle l(n, std::vector<double>(n));
  const auto size = static_cast<double>(n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      double rest = std::exp(-std::pow(4.0 * static_cast<double>(i - j) / size, 2)) + (i == j ? 4e-7 * size : 0);
      for (int64_t k = 0; k < j; ++k) rest -= l[i][k] * l[j][k];
      l[i][j] = i == j ? std::sqrt(rest) : rest / l[j][j];
    }
  }
  return l;
}

template <class T>
double residual(const Operand<T, by_cols>& a, const Operand<T, by_cols>& x, const Operand<T, by_cols>& b) {
  using Precise = std::complex<long double>;
  const auto precise = [](Number z) { return Precise(z.real(), z.imag()); };
  long double squares = 0;
  for (int64_t col = 0; col < b.cols; ++col) {
    for (int64_t i = 0; i < b.rows; ++i) {
      Precise sum = -precise(b.at(0, i, col));
      for (int64_t k = 0; k <= i; ++k) sum += precise(a.at(0, i, k)) * precise(x.at(0, k, col));
      squares += std::norm(sum);
    }
  }
  return std::sqrt(static_cast<double>(squares));
}

template <class T>
void check_residuals() {
  constexpr int cols = 48;
  Random random(7);
  for (const int n : {1, 5, 16, 40, 128, 700}) {
    const Triangle factor = cholesky_factor(n);
    // The condition of a uniform triangle grows exponentially.
    for (const std::string family : {"dominant", "Cholesky", "uniform"}) {
      if (family == "uniform" && n > 40) continue;
      Operand<T, by_cols> a(n, n, 1, random);
      Operand<T, by_cols> b(n, cols, 1, random);
      a.fill([&](int64_t, int64_t i, int64_t j) {
        if (family == "Cholesky")
          return std::polar(1.0, IsComplex<T> ? static_cast<double>(i + 2 * j) : 0) * factor[i][j];
        return draw<T>(random, false) + (family == "dominant" && i == j ? 1 + std::sqrt(n) : 0);
      });
      b.fill([&](auto...) { return draw<T>(random, false); });
      const Placed triangle(a);
      const Placed ours(b);
      const Placed theirs(b);
      const T one = stored_as<T>(1);
      require_ok(blas::trsm(nullptr, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n,
                            cols, &one, triangle.data(), a.ld, ours.data(), b.ld));
      CUBLAS(trsm_64, nullptr, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, cols,
             &one, triangle.data(), a.ld, theirs.data(), b.ld);
      CAPTURE(n, family, sizeof(T), IsComplex<T>);
      CHECK(residual(a, ours.fetched(), b) <= 2 * residual(a, theirs.fetched(), b));
    }
  }
}

}  // namespace

TEST_CASE("a solve's residual is within twice cuBLAS's", "[residual]") {
  check_residuals<float>();
  check_residuals<double>();
  check_residuals<cuComplex>();
  check_residuals<cuDoubleComplex>();
}

TEST_CASE("a solve takes very many right-hand sides") {
  constexpr int64_t cols = 524281;
  const auto repeated = [](float second) {
    std::vector<float> values(4 * cols, 1);
    for (size_t i = 1; i < values.size(); i += 2) values[i] = second;
    return values;
  };
  const Vector<float> l({1, 1, NAN, 1});
  const Vector<float> b(repeated(3));
  const Vector<const float*> triangles({l.data(), l.data()});
  const Vector<float*> sides({b.data(), b.data() + 2 * cols});
  require_ok(blas::trsm_batched(nullptr, blas::Side::left, blas::Fill::lower, blas::Op::n, blas::Diag::non_unit, 2,
                                cols, 1, triangles.data(), 2, sides.data(), 2, 2));
  CHECK((b.values() == repeated(2)));
}

TEST_CASE("a solve gives the same bits in a graph, and with a workspace the graph has only kernels") {
  constexpr int64_t n = 3001;
  Random random(1);
  Operand<float, by_cols> a(n, n, 1, random);
  Operand<float, by_cols> b(n, 24, 1, random);
  a.fill([&](int64_t, int64_t i, int64_t j) { return draw<float>(random, false) + (i == j ? 99.0 : 0); });
  b.fill([&](auto...) { return draw<float>(random, false); });
  const Placed triangle(a);
  const support::Stream stream;
  const Buffer memory = allocate(1 << 24, 0xFF);
  for (const tg::Workspace workspace :
       {tg::Workspace{}, tg::Workspace{nullptr, 0}, tg::Workspace{memory.get(), 1 << 24}}) {
    const auto solve = [&](float* x) {
      require_ok(blas::trsm(stream.handle, blas::Side::left, blas::Fill::upper, blas::Op::t, blas::Diag::non_unit, n,
                            24, 2, triangle.data(), a.ld, x, b.ld, workspace));
    };
    const Placed direct(b);
    const Placed replayed(b);
    require(cudaDeviceSynchronize());
    solve(direct.data());
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    require(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    solve(replayed.data());
    require(cudaStreamEndCapture(stream.handle, &graph));
    cudaGraph_t clone = nullptr;
    if (workspace.given()) require(cudaGraphClone(&clone, graph));
    require(cudaGraphInstantiate(&executable, graph, 0));
    require(cudaGraphLaunch(executable, stream.handle));
    require(cudaStreamSynchronize(stream.handle));
    require_same(replayed.fetched().values, direct.fetched().values);
    CHECK(direct.fetched().at(0, n - 1, 0) != b.at(0, n - 1, 0));
    require(cudaGraphExecDestroy(executable));
    require(cudaGraphDestroy(graph));
    if (clone != nullptr) require(cudaGraphDestroy(clone));
  }
}
