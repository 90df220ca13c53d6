#include "cublas_peer.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <memory>
#include <stdexcept>

#include "cublaslt.hpp"
#include "trial.hpp"

namespace support {
namespace {

// NVIDIA recommends this size of workspace for Hopper.
constexpr size_t workspace_bytes = size_t{32} << 20U;

void* workspace() {
  static const Buffer buffer = allocate(workspace_bytes, 0);
  return buffer.get();
}

cublasHandle_t handle_for(cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  static cudaStream_t current = nullptr;
  const bool fresh = handle == nullptr;
  if (fresh) require(cublasCreate(&handle));
  if (fresh || stream != current) {
    require(cublasSetStream(handle, stream));
    require(cublasSetWorkspace(handle, workspace(), workspace_bytes));
    current = stream;
  }
  return handle;
}

cudaDataType type_of(const Matrix& matrix) {
  if (matrix.element == Element::f32) return CUDA_R_32F;
  if (matrix.element == Element::f64) return CUDA_R_64F;
  if (matrix.element == Element::f16) return CUDA_R_16F;
  if (matrix.element == Element::bf16) return CUDA_R_16BF;
  throw std::runtime_error("the peer takes only float, double and the 16-bit types");
}

void* first_of(const Matrix& matrix) {
  return static_cast<char*>(matrix.buffer) + matrix.offset * matrix.element_bytes();
}

int narrow(int64_t x) { return static_cast<int>(x); }
int ld_of(const Matrix& matrix) { return narrow(std::max<int64_t>({matrix.ld, matrix.length(), 1})); }
int64_t stride_of(const Matrix& matrix) { return matrix.batches > 1 ? matrix.stride : 0; }

// cuBLAS is column-major, so a row-major C is computed as its transpose.
struct ColumnMajorCall {
  const Matrix& left;
  const Matrix& right;
  const Matrix& c;
  bool wide;
  cublasComputeType_t compute;
  double scalars[2];
  float narrow_scalars[2];

  explicit ColumnMajorCall(const Product& p)
      : left(p.c.row_major() ? p.b : p.a),
        right(p.c.row_major() ? p.a : p.b),
        c(p.c),
        wide(p.c.element == Element::f64),
        compute(p.math == tg::Math::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F),
        scalars{p.options.alpha, p.options.beta},
        narrow_scalars{static_cast<float>(p.options.alpha), static_cast<float>(p.options.beta)} {
    if (wide) compute = CUBLAS_COMPUTE_64F;
  }

  [[nodiscard]] cublasOperation_t operation(const Matrix& input) const {
    return input.layout == c.layout ? CUBLAS_OP_N : CUBLAS_OP_T;
  }

  [[nodiscard]] const void* scalar(int i) const {
    return wide ? static_cast<const void*>(&scalars[i]) : static_cast<const void*>(&narrow_scalars[i]);
  }
};

cublasFillMode_t fill_of(const Matrix& row_major) {
  return row_major.structure == tg::Structure::lower ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

LtLayout lt_layout_of(const Matrix& matrix, int batches) {
  LtLayout layout = lt_layout(type_of(matrix), matrix.length(), matrix.lines(), ld_of(matrix));
  const int64_t stride = stride_of(matrix);
  require(cublasLtMatrixLayoutSetAttribute(layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batches, sizeof batches));
  require(cublasLtMatrixLayoutSetAttribute(layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                           sizeof stride));
  return layout;
}

using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                              const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                              cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);

void multiply_one(GemmEx* gemm, const ColumnMajorCall& call, cublasHandle_t handle, int k) {
  const Matrix& l = call.left;
  const Matrix& r = call.right;
  const Matrix& c = call.c;
  require(gemm(handle, call.operation(l), call.operation(r), narrow(c.length()), narrow(c.lines()), k, call.scalar(0),
               first_of(l), type_of(l), ld_of(l), first_of(r), type_of(r), ld_of(r), call.scalar(1), first_of(c),
               type_of(c), ld_of(c), call.compute, CUBLAS_GEMM_DEFAULT));
}

}  // namespace

void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void cublas_gemm(const Product& product) {
  const ColumnMajorCall call(product);
  const Matrix& l = call.left;
  const Matrix& r = call.right;
  const Matrix& c = call.c;
  cublasHandle_t handle = handle_for(product.options.stream);
  const int m = narrow(c.length());
  const int n = narrow(c.lines());
  const int k = narrow(product.a.cols);
  if (c.indirect) {
    const auto array = [](const Matrix& matrix) { return static_cast<void* const*>(matrix.pointers); };
    require(cublasGemmBatchedEx(handle, call.operation(l), call.operation(r), m, n, k, call.scalar(0), array(l),
                                type_of(l), ld_of(l), array(r), type_of(r), ld_of(r), call.scalar(1), array(c),
                                type_of(c), ld_of(c), narrow(c.batches), call.compute, CUBLAS_GEMM_DEFAULT));
  } else if (c.batches == 1) {
    multiply_one(cublasGemmEx, call, handle, k);
  } else {
    require(cublasGemmStridedBatchedEx(handle, call.operation(l), call.operation(r), m, n, k, call.scalar(0),
                                       first_of(l), type_of(l), ld_of(l), stride_of(l), first_of(r), type_of(r),
                                       ld_of(r), stride_of(r), call.scalar(1), first_of(c), type_of(c), ld_of(c),
                                       stride_of(c), narrow(c.batches), call.compute, CUBLAS_GEMM_DEFAULT));
  }
}

void cublas_gemm_past_drop_in(const Product& product) {
  static const std::string library = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  static auto* const real = reinterpret_cast<GemmEx*>(dlsym(dlopen(library.c_str(), RTLD_LAZY), "cublasGemmEx"));
  if (real == static_cast<GemmEx*>(cublasGemmEx)) throw std::runtime_error("the drop-in is not in LD_PRELOAD");
  multiply_one(real, ColumnMajorCall(product), handle_for(product.options.stream), narrow(product.a.cols));
}

void cublas_gemm_with_float_sums(const Product& product) {
  cublasHandle_t handle = handle_for(product.options.stream);
  require(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  cublas_gemm(product);
  require(cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));
}

void cublas_trmm(const Product& p) {
  const auto alpha = static_cast<float>(p.options.alpha);
  require(cublasStrmm(handle_for(p.options.stream), CUBLAS_SIDE_RIGHT, fill_of(p.a), CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,
                      narrow(p.c.cols), narrow(p.c.rows), &alpha, p.a.data<float>(), ld_of(p.a), p.b.data<float>(),
                      ld_of(p.b), p.c.data<float>(), ld_of(p.c)));
}

void cublas_syrk(const Product& p) {
  const auto alpha = static_cast<float>(p.options.alpha);
  const auto beta = static_cast<float>(p.options.beta);
  require(cublasSsyrk(handle_for(p.options.stream), fill_of(p.c), CUBLAS_OP_T, narrow(p.c.rows), narrow(p.a.cols),
                      &alpha, p.a.data<float>(), ld_of(p.a), &beta, p.c.data<float>(), ld_of(p.c)));
}

LtLayout lt_layout(cudaDataType type, int64_t rows, int64_t cols, int64_t ld) {
  cublasLtMatrixLayout_t layout = nullptr;
  require(cublasLtMatrixLayoutCreate(&layout, type, rows, cols, ld));
  return {layout, cublasLtMatrixLayoutDestroy};
}

LtMatmul::LtMatmul(cublasComputeType_t compute, cudaDataType scalars) {
  cublasLtMatmulDesc_t raw = nullptr;
  require(cublasLtMatmulDescCreate(&raw, compute, scalars));
  descriptor_.reset(raw, cublasLtMatmulDescDestroy);
}

std::vector<LtKernel> LtMatmul::candidates(const LtLayout& a, const LtLayout& b, const LtLayout& c) const {
  static cublasLtHandle_t handle = nullptr;
  if (handle == nullptr) require(cublasLtCreate(&handle));
  cublasLtMatmulPreferenceOpaque_t preference = {};
  require(cublasLtMatmulPreferenceInit(&preference));
  require(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                               sizeof workspace_bytes));
  constexpr int wanted = 8;
  std::vector<cublasLtMatmulHeuristicResult_t> results(wanted);
  int count = 0;
  require(cublasLtMatmulAlgoGetHeuristic(handle, descriptor_.get(), a.get(), b.get(), c.get(), c.get(), &preference,
                                         wanted, results.data(), &count));
  results.resize(count);

  std::vector<LtKernel> kernels;
  kernels.reserve(results.size());
  for (const auto& result : results) {
    kernels.emplace_back([=, matmul = descriptor_, algorithm = result.algo](const void* alpha, const void* left,
                                                                            const void* right, const void* beta,
                                                                            void* out, cudaStream_t stream) {
      require(cublasLtMatmul(handle, matmul.get(), alpha, left, a.get(), right, b.get(), beta, out, c.get(), out,
                             c.get(), &algorithm, workspace(), workspace_bytes, stream));
    });
  }
  return kernels;
}

std::vector<Routine> cublaslt_candidates(const Product& product) {
  const ColumnMajorCall call(product);
  const LtMatmul matmul(call.compute, call.wide ? CUDA_R_64F : CUDA_R_32F);
  matmul.set(CUBLASLT_MATMUL_DESC_TRANSA, call.operation(call.left));
  matmul.set(CUBLASLT_MATMUL_DESC_TRANSB, call.operation(call.right));
  if (product.has(LinkKind::gelu_tanh)) {
    matmul.set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_BIAS);
    matmul.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.matrix_of(LinkKind::col_bias).buffer);
  }
  const int batches = narrow(call.c.batches);
  std::vector<Routine> routines;
  for (const LtKernel& kernel : matmul.candidates(lt_layout_of(call.left, batches), lt_layout_of(call.right, batches),
                                                  lt_layout_of(call.c, batches))) {
    routines.emplace_back([kernel](const Product& p) {
      const ColumnMajorCall now(p);
      kernel(now.scalar(0), first_of(now.left), first_of(now.right), now.scalar(1), first_of(now.c), p.options.stream);
    });
  }
  return routines;
}

}  // namespace support
