// Newton-Schulz orthogonalisation as in the Muon optimiser. Each of five steps is
//   G = X * transpose(X),   X = (a * I + b * G + c * G * G) * X,
// and two of its three products are symmetric, so half of each is mirrored and not computed.
#include <cublasLt.h>

#include "example.cuh"

namespace {

using bf16 = __nv_bfloat16;

constexpr std::int64_t n = 4096;
constexpr int steps = 5;
constexpr float a = 3.4445F, b = -4.7750F, c = 2.0315F;

template <class T>
struct Buffers {
  Array<T> gram{n * n, 0};
  Array<T> polynomial{n * n, 0};
  Array<T> x[2] = {Array<T>(n * n, 0), Array<T>(n* n, 0)};

  [[nodiscard]] std::vector<float> result() const { return x[(steps - 1) % 2].to_host(); }
};

// Adds the linear and constant terms to c * G * G. Without a G it adds nothing, so both symmetric products share
// their kernels.
struct LowerTerms {
  const bf16* gram = nullptr;

  __device__ float operator()(float x, tg::Coord at) const {
    if (gram == nullptr) return x;
    return x + b * __bfloat162float(gram[at.row * n + at.col]) + (at.row == at.col ? a : 0);
  }
};

void with_tilegemm(const bf16* start, const Buffers<bf16>& buffers) {
  const auto gram = tg::row_major(buffers.gram.data(), n, n);
  const auto polynomial = tg::row_major(buffers.polynomial.data(), n, n);
  auto x = tg::row_major(start, n, n);
  for (int step = 0; step < steps; ++step) {
    const auto next = tg::row_major(buffers.x[step % 2].data(), n, n);
    require(tg::gemm(x, x.transposed(), gram.lower(tg::mirror_rest), {}, LowerTerms{}));
    require(
        tg::gemm(gram, gram.transposed(), polynomial.lower(tg::mirror_rest), {.alpha = c}, LowerTerms{gram.data()}));
    require(tg::gemm(polynomial, x, next));
    x = next;
  }
}

// out = alpha * left * op(right) + beta * addend, all row-major. cuBLASLt needs no copy of the addend.
template <class T>
void cublas_product(float alpha, const T* left, cublasOperation_t op, const T* right, float beta, const T* addend,
                    T* out) {
  const auto check = [](cublasStatus_t status) {
    require(status == CUBLAS_STATUS_SUCCESS, cublasLtGetStatusString(status));
  };
  constexpr std::size_t workspace_bytes = 32 << 20;
  static const Array<char> workspace(workspace_bytes, 0);
  static cublasLtHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasLtCreate(&handle));
  cublasLtMatmulDescOpaque_t matmul;
  cublasLtMatrixLayoutOpaque_t layout;
  check(cublasLtMatmulDescInit(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  check(cublasLtMatmulDescSetAttribute(&matmul, CUBLASLT_MATMUL_DESC_TRANSA, &op, sizeof op));
  check(cublasLtMatrixLayoutInit(&layout, sizeof(T) == 2 ? CUDA_R_16BF : CUDA_R_32F, n, n, n));
  check(cublasLtMatmul(handle, &matmul, &alpha, right, &layout, left, &layout, &beta, addend, &layout, out, &layout,
                       nullptr, workspace.data(), workspace_bytes, nullptr));
}

template <class T>
void with_cublas(const T* x, const Buffers<T>& buffers) {
  T* const gram = buffers.gram.data();
  T* const polynomial = buffers.polynomial.data();
  for (int step = 0; step < steps; ++step) {
    T* const next = buffers.x[step % 2].data();
    cublas_product<T>(1, x, CUBLAS_OP_T, x, 0, gram, gram);
    cublas_product<T>(c, gram, CUBLAS_OP_T, gram, b, gram, polynomial);
    cublas_product<T>(1, polynomial, CUBLAS_OP_N, x, a, x, next);
    x = next;
  }
}

}  // namespace

int main() {
  // Muon scales its matrix to a Frobenius norm of 1.
  const Array<bf16> start(n * n, 1.0F / n);
  const Array<float> wide_start(n * n, 0);
  require(cudaMemcpy(wide_start.data(), start.to_host().data(), n * n * sizeof(float), cudaMemcpyDefault));

  const Buffers<bf16> ours, theirs;
  const Buffers<float> exact;
  with_tilegemm(start.data(), ours);
  with_cublas(start.data(), theirs);
  with_cublas(wide_start.data(), exact);
  const double their_error = distance(theirs.result(), exact.result());
  std::printf("Against the same steps in float, cuBLAS has relative error %.2g, and tilegemm ", their_error);
  require_close(ours.result(), exact.result(), 1.5 * their_error);

  race(nullptr, [&] { with_tilegemm(start.data(), ours); }, [&] { with_cublas(start.data(), theirs); });
}
