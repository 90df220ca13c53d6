// While one of these lives, the GPU or the simulator has only so much memory free.
#pragma once

#include "launch.hpp"
#include "memory.hpp"

namespace support {

#ifdef __CUDACC__

class FullDevice {
 public:
  explicit FullDevice(int64_t free_bytes) {
    require(cudaDeviceSynchronize());
    require(tg::release_scratch().cuda_error());
    const Buffer spared = allocate(free_bytes + 1, 0);
    for (size_t bytes = size_t{1} << 36U; bytes >= 1 << 20;) {
      void* memory = nullptr;
      if (cudaMalloc(&memory, bytes) == cudaSuccess) {
        buffers_.emplace_back(memory, cudaFree);
      } else {
        bytes /= 2;
      }
    }
    cudaGetLastError();
  }

 private:
  std::vector<Buffer> buffers_;
};

#else

class FullDevice {
 public:
  explicit FullDevice(int64_t free_bytes) { tg::detail::Simulator::free_bytes() = free_bytes; }
  ~FullDevice() { tg::detail::Simulator::free_bytes() = SIZE_MAX; }
  FullDevice(const FullDevice&) = delete;
  FullDevice& operator=(const FullDevice&) = delete;
};

#endif

}  // namespace support
