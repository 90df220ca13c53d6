#include "memory.hpp"

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#ifndef __CUDACC__
#include <tilegemm/testing/simulator/device.hpp>
#endif

namespace support {

#ifdef __CUDACC__

bool on_gpu() { return true; }
void vary_schedule() {}

const char* why_unavailable() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  const bool absent =
      error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary;
  if (!absent || gpu_is_required()) require(error);
  return absent ? cudaGetErrorString(error) : nullptr;
}

std::string device_name() {
  int device = 0;
  cudaDeviceProp properties = {};
  require(cudaGetDevice(&device));
  require(cudaGetDeviceProperties(&properties, device));
  return properties.name + (", sm_" + std::to_string(10 * properties.major + properties.minor));
}

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

Buffer allocate(int64_t bytes, int fill_byte) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes));
  require(cudaMemset(memory, fill_byte, bytes));
  return {memory, cudaFree};
}

void copy_bytes(void* to, const void* from, int64_t bytes) {
  require(cudaDeviceSynchronize());
  require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

#else

bool on_gpu() { return false; }
void vary_schedule() { ++tilegemm::detail::Simulator::seed(); }
const char* why_unavailable() { return nullptr; }

Buffer allocate(int64_t bytes, int fill_byte) {
  constexpr std::align_val_t alignment{256};
  void* const memory = ::operator new(bytes, alignment);
  std::memset(memory, fill_byte, bytes);
  return {memory, [](void* p) { ::operator delete(p, alignment); }};
}

void copy_bytes(void* to, const void* from, int64_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

#endif

bool gpu_is_required() {
  const char* const setting = std::getenv("TILEGEMM_REQUIRE_GPU");
  return setting != nullptr && setting[0] == '1';
}

}  // namespace support
