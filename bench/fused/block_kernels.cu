#include <tilegemm/tilegemm.cuh>

#include "../../examples/two_layers.cuh"
#include "calls.hpp"
#include "support/trial.hpp"

namespace bench {
namespace {

namespace tg = tilegemm;
using two_layers::Rows;
using two_layers::Weights;

constexpr tg::Policy policy{.engine = tg::Engine::wgmma};
using Gemm = tg::device::BlockGemm<policy, __nv_bfloat16>;

__global__ void __launch_bounds__(Gemm::threads) multiply(Rows a, Weights b, Rows c) {
  Gemm tile(c.rows(), c.cols(), {blockIdx.y * Gemm::rows, blockIdx.x * Gemm::cols, 0});
  tile.accumulate(a, b, tg::device::dynamic_shared<Gemm::TempStorage>());
  tile.store(c);
}

tg::Status has_wgmma() {
  static const tg::Status status =
      tg::plan<policy>(output_at(nullptr, 8, 8), output_at(nullptr, 8, 8), output_at(nullptr, 8, 8)).status;
  return status;
}

}  // namespace

tg::Status own_kernel(const support::Product& bare, const FusedOutputs& outputs) {
  if (!has_wgmma().ok()) return has_wgmma();
  constexpr int bytes = sizeof(Gemm::TempStorage);
  const Rows c = output_at(outputs.result, bare.c.rows, bare.c.cols);
  support::require(cudaFuncSetAttribute(multiply, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  const dim3 grid((c.cols() + Gemm::cols - 1) / Gemm::cols, (c.rows() + Gemm::rows - 1) / Gemm::rows);
  multiply<<<grid, Gemm::threads, bytes, bare.options.stream>>>(a_of(bare), b_of(bare), c);
  support::require(cudaGetLastError());
  return {};
}

tg::Status both_layers(const support::Product& bare, const FusedOutputs& outputs) {
  if (!has_wgmma().ok()) return has_wgmma();
  int sms = 0;
  support::require(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  support::require(two_layers::launch<tg::Engine::wgmma>(a_of(bare), b_of(bare), b_of(bare),
                                                         output_at(outputs.result, bare.c.rows, bare.c.cols), sms,
                                                         bare.options.stream));
  return {};
}

}  // namespace bench
