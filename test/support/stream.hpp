// A stream that does not wait for the default one.
#pragma once

#include <cuda_runtime_api.h>

#include "memory.hpp"

namespace support {

struct Stream {
  cudaStream_t handle = nullptr;

  Stream() { require(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  ~Stream() { cudaStreamDestroy(handle); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
};

}  // namespace support
