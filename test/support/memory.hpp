// The machine that kernels run on, and its memory. Compiled as CUDA that is the GPU, and compiled as C++ the host.
#pragma once

#include <driver_types.h>

#include <memory>
#include <string>
#include <tilegemm/core/config.hpp>
#include <vector>

namespace support {

namespace tg = tilegemm;
using std::int64_t;

bool on_gpu();

// With TILEGEMM_REQUIRE_GPU=1, whatever would be skipped for want of a GPU, or of a kernel for it, fails.
bool gpu_is_required();

// Returns null if kernels can run. Throws if the driver is there but fails, or if a GPU is required.
const char* why_unavailable();

// For CUDA builds only. The second throws on an error.
std::string device_name();
void require(cudaError_t error);

// The simulator takes its next seed.
void vary_schedule();

// Memory that kernels can reach.
using Buffer = std::shared_ptr<void>;
Buffer allocate(int64_t bytes, int fill_byte);
void copy_bytes(void* to, const void* from, int64_t bytes);

template <class T>
std::vector<T> fetch(const T* from, int64_t count) {
  std::vector<T> values(count);
  copy_bytes(values.data(), from, count * static_cast<int64_t>(sizeof(T)));
  return values;
}

}  // namespace support
