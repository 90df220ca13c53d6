// The BLAS routines of tilegemm::compiled against cuBLAS, with every flag. Small integers make both exact.
#include <cublas_v2.h>

#include <tilegemm/blas.cuh>

#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/vector.hpp"

using namespace support;
namespace blas = tilegemm::blas;

namespace {

constexpr int ld = 203;
constexpr int stride = ld * ld + 5;
constexpr int batches = 3;
constexpr int count = batches * stride;
constexpr double alpha = -2;
constexpr double beta = 3;

constexpr cublasOperation_t operations[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
constexpr cublasFillMode_t fills[] = {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER};
constexpr Sizes sizes[] = {{200, 131, 77}, {1, 5, 3}, {9, 1, 0}};

class Comparison {
 public:
  Comparison() { REQUIRE(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS); }
  ~Comparison() { cublasDestroy(handle); }
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;

  // Every element of the two outputs' buffers.
  void expect_same(const tg::Status& status, cublasStatus_t peer_status) const {
    INFO(status.message());
    REQUIRE((status.ok() && peer_status == CUBLAS_STATUS_SUCCESS));
    REQUIRE((fetch(ours, count) == fetch(theirs, count)));
  }

  double* integers(uint64_t seed) {
    Random random(seed);
    std::vector<double> values(count);
    for (double& value : values) value = static_cast<double>(random.below(7) - 3);
    void* const memory = buffers.emplace_back(allocate(count * sizeof(double), 0)).get();
    copy_bytes(memory, values.data(), count * sizeof(double));
    return static_cast<double*>(memory);
  }

  std::vector<Buffer> buffers;
  cublasHandle_t handle = nullptr;
  const double* a = integers(1);
  const double* b = integers(2);
  double* ours = integers(3);
  double* theirs = integers(3);
};

}  // namespace

TEST_CASE("blas::gemm and gemm_strided_batched agree with cuBLAS") {
  for (const auto [m, n, k, unused] : sizes) {
    for (const cublasOperation_t ta : operations) {
      for (const cublasOperation_t tb : operations) {
        CAPTURE(m, ta, tb);
        const Comparison x;
        x.expect_same(blas::gemm(nullptr, ta, tb, m, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.ours, ld - 2),
                      cublasDgemm_64(x.handle, ta, tb, m, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.theirs, ld - 2));
        x.expect_same(blas::gemm_strided_batched(nullptr, ta, tb, m, n, k, alpha, x.a, ld, stride - 1, x.b, ld - 1, 0,
                                                 beta, x.ours, ld, stride, batches),
                      cublasDgemmStridedBatched_64(x.handle, ta, tb, m, n, k, &alpha, x.a, ld, stride - 1, x.b, ld - 1,
                                                   0, &beta, x.theirs, ld, stride, batches));
      }
    }
  }
}

TEST_CASE("blas::gemm_batched agrees with cuBLAS") {
  const auto pointers = []<class T>(T* first) { return Vector<T*>({first + stride, first + 2 * stride, first}); };
  for (const auto [m, n, k, unused] : sizes) {
    for (const cublasOperation_t ta : operations) {
      for (const cublasOperation_t tb : operations) {
        CAPTURE(m, ta, tb);
        const Comparison x;
        const Vector<const double*> a = pointers(x.a), b = pointers(x.b);
        const Vector<double*> ours = pointers(x.ours), theirs = pointers(x.theirs);
        x.expect_same(blas::gemm_batched(nullptr, ta, tb, m, n, k, alpha, a.data(), ld, b.data(), ld - 1, beta,
                                         ours.data(), ld - 2, batches),
                      cublasDgemmBatched_64(x.handle, ta, tb, m, n, k, &alpha, a.data(), ld, b.data(), ld - 1, &beta,
                                            theirs.data(), ld - 2, batches));
      }
    }
  }
}

TEST_CASE("blas::gemmt is one triangle of cuBLAS's product") {
  for (const auto [n, unused, k, batch] : sizes) {
    for (int flags = 0; flags < 18; ++flags) {
      const cublasFillMode_t fill = fills[flags % 2];
      const cublasOperation_t ta = operations[flags / 2 % 3], tb = operations[flags / 6];
      CAPTURE(n, fill, ta, tb);
      const Comparison x;
      std::vector<double> expected = fetch(x.theirs, count);
      REQUIRE(cublasDgemm_64(x.handle, ta, tb, n, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.theirs, ld) ==
              CUBLAS_STATUS_SUCCESS);
      const std::vector<double> full = fetch(x.theirs, count);
      for (int i = 0; i < count; ++i) {
        if (fill == CUBLAS_FILL_MODE_LOWER ? i % ld >= i / ld : i % ld <= i / ld) expected[i] = full[i];
      }
      REQUIRE(blas::gemmt(nullptr, fill, ta, tb, n, k, alpha, x.a, ld, x.b, ld - 1, beta, x.ours, ld).ok());
      REQUIRE((fetch(x.ours, count) == expected));
    }
  }
}

TEST_CASE("blas::syrk, syrkx and syr2k agree with cuBLAS") {
  for (const auto [n, unused, k, batch] : sizes) {
    for (const cublasFillMode_t fill : fills) {
      for (const cublasOperation_t op : operations) {
        CAPTURE(n, fill, op);
        const Comparison x;
        x.expect_same(blas::syrk(nullptr, fill, op, n, k, &alpha, x.a, ld, &beta, x.ours, ld - 2),
                      cublasDsyrk_64(x.handle, fill, op, n, k, &alpha, x.a, ld, &beta, x.theirs, ld - 2));
        x.expect_same(blas::syrkx(nullptr, fill, op, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.ours, ld - 2),
                      cublasDsyrkx_64(x.handle, fill, op, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.theirs, ld - 2));
        x.expect_same(blas::syr2k(nullptr, fill, op, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.ours, ld - 2),
                      cublasDsyr2k_64(x.handle, fill, op, n, k, &alpha, x.a, ld, x.b, ld - 1, &beta, x.theirs, ld - 2));
      }
    }
  }
}

TEST_CASE("blas::trmm agrees with cuBLAS") {
  const Comparison x;
  for (const auto [m, n, k, batch] : sizes) {
    for (const cublasSideMode_t side : {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT}) {
      for (const cublasFillMode_t fill : fills) {
        for (const cublasOperation_t op : operations) {
          for (const cublasDiagType_t diag : {CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT}) {
            CAPTURE(m, side, fill, op, diag);
            x.expect_same(
                blas::trmm(nullptr, side, fill, op, diag, m, n, &alpha, x.a, ld, x.b, ld - 1, x.ours, ld - 2),
                cublasDtrmm_64(x.handle, side, fill, op, diag, m, n, &alpha, x.a, ld, x.b, ld - 1, x.theirs, ld - 2));
          }
        }
      }
    }
  }
}

TEST_CASE("the BLAS routines refuse bad arguments by name") {
  using enum blas::Op;
  const Comparison x;
  const auto refused = [&](const tg::Status& status, const std::string& words) {
    INFO(status.message());
    CHECK(status.code() == tg::StatusCode::invalid_argument);
    CHECK(std::string(status.message()).find(words) != std::string::npos);
  };
  const auto right_trmm = [&](int lda, const double* b) {
    return blas::trmm(nullptr, blas::Side::right, blas::Fill::lower, n, blas::Diag::unit, 4, 8, 1, x.a, lda, b, 4,
                      x.ours, 4);
  };
  refused(blas::gemm(nullptr, n, CUBLAS_OP_CONJG, 4, 4, 4, 1, x.a, 4, x.b, 4, 0, x.ours, 4), "transb is 3");
  refused(blas::gemm(nullptr, n, t, 4, 4, 4, 1, x.a, 4, x.b, 4, static_cast<const double*>(nullptr), x.ours, 4),
          "beta is a null");
  refused(blas::gemm(nullptr, n, t, 4, 4, 4, 1, x.a, 3, x.b, 4, 0, x.ours, 4), "A has leading dimension 3");
  refused(blas::syrk(nullptr, CUBLAS_FILL_MODE_FULL, n, 4, 4, 1, x.a, 4, 0, x.ours, 4), "uplo is 2");
  refused(right_trmm(7, x.b), "A has leading dimension 7");
  refused(right_trmm(8, x.ours), "overlaps B");
  CHECK((fetch(x.ours, count) == fetch(x.theirs, count)));
}
