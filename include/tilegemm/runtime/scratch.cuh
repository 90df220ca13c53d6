// Scratch memory, from one stream-ordered pool for each device.
#pragma once

#include "tilegemm/runtime/driver.cuh"

namespace tilegemm::detail {

inline cudaMemPool_t scratch_pools[max_devices] = {};

inline CUresult create_scratch_pool(int device, uint64_t kept_when_idle) {
  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  if (const CUresult result = Driver::get().create_pool(&pool, &properties); result != CUDA_SUCCESS) return result;
  const cudaError_t error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_when_idle);
  if (error != cudaSuccess || !publish(scratch_pools[device], pool)) cudaMemPoolDestroy(pool);
  return static_cast<CUresult>(error);
}

// A failure sets no error in the runtime, so the call may still succeed in another way.
TILEGEMM_OUTLINE inline Status allocate_scratch(void*& memory, size_t bytes, int device, int64_t pool_limit,
                                                cudaStream_t stream) {
  CUresult result =
      published(scratch_pools[device]) == nullptr ? create_scratch_pool(device, pool_limit) : CUDA_SUCCESS;
  CUdeviceptr address = 0;
  if (result == CUDA_SUCCESS)
    result = Driver::get().allocate_from_pool(&address, bytes, published(scratch_pools[device]), stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    return {StatusCode::out_of_memory, cudaErrorMemoryAllocation,
            "the device has no room for %zu bytes of scratch memory", bytes};
  }
  memory = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return cuda_status(result, "allocating scratch memory");
}

inline Status trim_scratch_pools() {
  for (const cudaMemPool_t& slot : scratch_pools) {
    cudaMemPool_t pool = published(slot);
    if (pool == nullptr) continue;
    const RelaxedCapture relaxed;
    TILEGEMM_TRY(cuda_status(cudaMemPoolTrimTo(pool, 0), "releasing scratch memory"));
  }
  return {};
}

}  // namespace tilegemm::detail
