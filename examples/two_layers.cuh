// y = relu(x * first) * second in one kernel, for layers 128 wide. The weights stay in shared memory, and the hidden
// values never leave it.
#pragma once

#include <tilegemm/device.cuh>

namespace two_layers {

namespace tg = tilegemm;

inline constexpr int width = 128;
using Rows = tg::View<__nv_bfloat16, tg::Layout::row_major>;
using Weights = tg::View<__nv_bfloat16, tg::Layout::col_major>;

template <tg::Engine Engine>
struct Layers {
  static constexpr tg::Policy policy{.engine = Engine, .block = {128, width, 64}, .threads = {64, 4}};
  using Gemm = tg::device::BlockGemm<policy, __nv_bfloat16>;

  typename Gemm::template SharedB<width> first, second;
  typename Gemm::template SharedA<width> rows;
};

// Two blocks share a multiprocessor, so that one loads while the other multiplies.
template <tg::Engine Engine>
__global__ void __launch_bounds__(Layers<Engine>::Gemm::threads, 2)
    kernel(Rows x, Weights first, Weights second, Rows y) {
  using Gemm = typename Layers<Engine>::Gemm;
  auto& shared = tg::device::dynamic_shared<Layers<Engine>>();
  Gemm::load(shared.first, first);
  Gemm::load(shared.second, second);
  for (std::int64_t row = std::int64_t{blockIdx.x} * Gemm::rows; row < x.rows(); row += gridDim.x * Gemm::rows) {
    const tg::Coord corner{row, 0, 0};
    Gemm::load(shared.rows, x, corner);
    Gemm::prefetch(shared.rows, x, {row + gridDim.x * Gemm::rows, 0, 0});

    Gemm hidden(x.rows(), width, corner);
    hidden.accumulate(shared.rows, shared.first);
    hidden.apply(tg::epilogue::Relu{});
    hidden.store(shared.rows);

    Gemm output(x.rows(), width, corner);
    output.accumulate(shared.rows, shared.second);
    output.store(y);
  }
}

template <tg::Engine Engine>
cudaError_t launch(Rows x, Weights first, Weights second, Rows y, int sms, cudaStream_t stream) {
  constexpr int bytes = sizeof(Layers<Engine>);
  const cudaError_t error = cudaFuncSetAttribute(kernel<Engine>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  if (error != cudaSuccess) return error;
  kernel<Engine><<<2 * sms, Layers<Engine>::Gemm::threads, bytes, stream>>>(x, first, second, y);
  return cudaGetLastError();
}

}  // namespace two_layers
