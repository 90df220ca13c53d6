// A handle's state and cuBLASLt's descriptors, for a program that the drop-in is preloaded into with all calls served.
#include <cublasLt.h>

#include <thread>

#include "algebra/cublas.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/vector.hpp"

using namespace support;

namespace {

constexpr cublasOperation_t plain = CUBLAS_OP_N;
constexpr cublasStatus_t success = CUBLAS_STATUS_SUCCESS;
using Floats = std::vector<float>;

struct Handle {
  Handle() { cublasCreate(&handle); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cublasDestroy(handle); }

  cublasHandle_t handle = nullptr;
};

// C, which is 2 x 2, becomes alpha * k + beta * C.
struct Sums {
  int k;
  Vector<float> ones{Floats(2 * size_t{1} * k, 1)};
  Vector<float> c{Floats(4, 10)};

  cublasStatus_t run(cublasHandle_t handle, const float* alpha, const float* beta) const {
    return cublasSgemm(handle, plain, plain, 2, 2, k, alpha, ones.data(), 2, ones.data(), k, beta, c.data(), 2);
  }
};

constexpr float one = 1;
constexpr float two = 2;

}  // namespace

TEST_CASE("factors on the device are read there, and a zero keeps NaN out") {
  const Handle own;
  REQUIRE(cublasSetPointerMode(own.handle, CUBLAS_POINTER_MODE_DEVICE) == success);
  const Vector<float> factors({2, 3, 0});
  const Sums sums{7};
  REQUIRE(sums.run(own.handle, factors.data(), factors.data() + 1) == success);
  CHECK(sums.c.values() == Floats(4, 44));
  const Sums poisoned{.k = 7, .c = Vector<float>(Floats(4, NAN))};
  REQUIRE(poisoned.run(own.handle, factors.data(), factors.data() + 2) == success);
  CHECK(poisoned.c.values() == Floats(4, 14));

  const Vector<float> triangle({2, 1, NAN, 4});
  const Vector<float> b({4, 8});
  REQUIRE(cublasStrsm(own.handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, plain, CUBLAS_DIAG_NON_UNIT, 2, 1,
                      factors.data(), triangle.data(), 2, b.data(), 2) == success);
  CHECK(b.values() == Floats{4, 3});
}

TEST_CASE("a captured call is on the handle's stream, and allocates nothing") {
  const Handle own;
  const Stream stream;
  const Buffer workspace = allocate(1 << 22, 0xFF);
  for (const bool has_workspace : {true, false}) {
    const Sums sums{1 << 20};
    require(cudaDeviceSynchronize());
    REQUIRE(cublasSetStream(own.handle, stream.handle) == success);
    REQUIRE(cublasSetSmCountTarget(own.handle, 24) == success);
    if (has_workspace) REQUIRE(cublasSetWorkspace(own.handle, workspace.get(), 1 << 22) == success);
    cudaGraph_t graph = nullptr;
    require(cudaStreamBeginCapture(stream.handle, cudaStreamCaptureModeGlobal));
    REQUIRE(sums.run(own.handle, &one, &two) == success);
    require(cudaStreamEndCapture(stream.handle, &graph));
    CHECK(sums.c.values() == Floats(4, 10));

    cudaGraphNode_t nodes[8];
    size_t count = std::size(nodes);
    require(cudaGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; ++i) {
      cudaGraphNodeType type = {};
      require(cudaGraphNodeGetType(nodes[i], &type));
      CHECK(type == cudaGraphNodeTypeKernel);
    }
    cudaGraphExec_t executable = nullptr;
    require(cudaGraphInstantiate(&executable, graph, 0));
    require(cudaGraphLaunch(executable, stream.handle));
    require(cudaStreamSynchronize(stream.handle));
    CHECK(sums.c.values() == Floats(4, (1 << 20) + 20));
    require(cudaGraphExecDestroy(executable));
    require(cudaGraphDestroy(graph));
  }
}

TEST_CASE("two threads have a handle each") {
  const Sums sums[] = {{3000}, {50000}};
  require(cudaDeviceSynchronize());
  const auto work = [](const Sums& own) {
    const Handle handle;
    const Stream stream;
    cublasSetStream(handle.handle, stream.handle);
    for (int i = 0; i < 50; ++i) own.run(handle.handle, &one, &one);
    cudaStreamSynchronize(stream.handle);
  };
  std::thread other(work, std::cref(sums[0]));
  work(sums[1]);
  other.join();
  CHECK(sums[0].c.values() == Floats(4, 150010));
  CHECK(sums[1].c.values() == Floats(4, 2500010));
}

TEST_CASE("what cuBLAS tolerates works, and what it refuses gets its error") {
  const Handle own;
  const Vector<float> x({1, 2, 3, 4, 5, 6});
  float* const p = x.data();
  // The batches of A go backwards, and B is shared.
  REQUIRE(cublasSgemmStridedBatched(own.handle, plain, plain, 1, 1, 1, &one, p + 1, 1, -1, p + 2, 1, 0, &one, p + 3, 1,
                                    1, 2) == success);
  CHECK(x.values() == Floats{1, 2, 3, 10, 8, 6});
  // An update of one row by the one above it, as in an LU.
  REQUIRE(cublasSgemm_64(own.handle, plain, plain, 1, 2, 1, &one, p + 1, 2, p + 2, 2, &one, p + 3, 2) == success);
  CHECK(x.values() == Floats{1, 2, 3, 16, 8, 22});
  CHECK(cublasSgemm(own.handle, plain, plain, 2, 1, 1, &one, p, 1, p, 1, &one, p + 4, 2) ==
        CUBLAS_STATUS_INVALID_VALUE);
  CHECK(x.values() == Floats{1, 2, 3, 16, 8, 22});
}

TEST_CASE("cuBLASLt's D may be apart from C, with a bias and an activation") {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDescOpaque_t operation = {};
  cublasLtMatrixLayoutOpaque_t square = {};
  const Vector<float> a({1, 2, 3, 4});
  const Vector<float> c({1, -20, 1, 1});
  const Vector<float> bias({100, 1});
  const Vector<float> d(Floats(4, NAN));
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
  const void* const bias_pointer = bias.data();
  REQUIRE(cublasLtCreate(&handle) == success);
  cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatrixLayoutInit(&square, CUDA_R_32F, 2, 2, 2);
  cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, static_cast<const void*>(&bias_pointer),
                                 sizeof bias_pointer);
  REQUIRE(cublasLtMatmul(handle, &operation, &one, a.data(), &square, a.data(), &square, &two, c.data(), &square,
                         d.data(), &square, nullptr, nullptr, 0, nullptr) == success);
  CHECK(d.values() == Floats{109, 0, 117, 25});
  CHECK(c.values() == Floats{1, -20, 1, 1});
  cublasLtDestroy(handle);
}
