// Scratch memory, from one stream-ordered pool for each device.
#pragma once

#include "tilegemm/core/config.hpp"
#include "tilegemm/runtime/cuda_calls.cuh"

namespace tilegemm {
namespace detail {

inline cudaMemPool_t scratch_pools[max_devices] = {};

inline Status create_scratch_pool(int device) {
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  TILEGEMM_TRY(cuda_status(cudaMemPoolCreate(&pool, &properties), "creating the scratch pool"));
  uint64_t kept_when_idle = uint64_t{1} << 30;
  const cudaError_t error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_when_idle);
  if (error != cudaSuccess || !publish(scratch_pools[device], pool)) cudaMemPoolDestroy(pool);
  return cuda_status(error, "configuring the scratch pool");
}

inline Status allocate_scratch(void*& memory, size_t bytes, int device, cudaStream_t stream) {
  if (published(scratch_pools[device]) == nullptr) TILEGEMM_TRY(create_scratch_pool(device));
  const cudaError_t error = cudaMallocFromPoolAsync(&memory, bytes, published(scratch_pools[device]), stream);
  if (error == cudaErrorMemoryAllocation) {
    return {StatusCode::out_of_memory, error, "the device has no room for %zu bytes of scratch memory", bytes};
  }
  return cuda_status(error, "allocating scratch memory");
}

}  // namespace detail

// Returns idle scratch memory to the driver, on every device. Memory of calls that the host has not yet seen finish
// stays, so synchronise first.
inline Status release_scratch() {
  for (const cudaMemPool_t& slot : detail::scratch_pools) {
    cudaMemPool_t pool = detail::published(slot);
    if (pool == nullptr) continue;
    const detail::RelaxedCapture relaxed;
    TILEGEMM_TRY(detail::cuda_status(cudaMemPoolTrimTo(pool, 0), "releasing scratch memory"));
  }
  return {};
}

}  // namespace tilegemm
