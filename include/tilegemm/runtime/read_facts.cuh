// Asks CUDA for the facts of the current context.
#pragma once

#include "tilegemm/plan/device_facts.hpp"
#include "tilegemm/runtime/driver.cuh"

namespace tilegemm::detail {

inline Status read_device_facts(DeviceFacts& facts, int device) {
  cudaError_t error = cudaSuccess;
  const auto read = [&](cudaDeviceAttr attribute) {
    int value = 0;
    if (error == cudaSuccess) error = cudaDeviceGetAttribute(&value, attribute, device);
    return value;
  };
  facts.sm = 10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor);
  facts.multiprocessors = read(cudaDevAttrMultiProcessorCount);
  facts.shared_bytes_per_block = read(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  facts.shared_bytes_per_sm = read(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  facts.l2_bytes = read(cudaDevAttrL2CacheSize);
  facts.has_memory_pools = read(cudaDevAttrMemoryPoolsSupported) != 0;

  const double kilobytes_per_second = read(cudaDevAttrMemoryClockRate) / 4.0 * read(cudaDevAttrGlobalMemoryBusWidth);
  facts.memory_bytes_per_clock = max(kilobytes_per_second / max(read(cudaDevAttrClockRate), 1), 32.0);

  char name[128] = "";
  Driver::get().device_name(name, sizeof name, device);
  facts.fast_fp64 = has_fast_fp64(name, read(cudaDevAttrSingleToDoublePrecisionPerfRatio));
  facts.is_geforce = std::strstr(name, "GeForce") != nullptr;
  return cuda_status(error, "reading the device's attributes");
}

// Clusters cannot span two groups of multiprocessors, and a context may have only a share of each group. With all of
// its shared memory, a block of `kernel` takes a whole multiprocessor.
inline void count_resident_clusters(DeviceFacts& facts, CUfunction kernel, cudaStream_t stream) {
  const Driver& driver = Driver::get();
  driver.set_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, facts.shared_bytes_per_block);
  for (unsigned size = 1; size <= max_cluster_size; ++size) {
    CUlaunchAttribute cluster = {};
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim = {size, 1, 1};
    const CUlaunchConfig config{size,   1,        1, 1, 1, 1, static_cast<unsigned>(facts.shared_bytes_per_block),
                                stream, &cluster, 1};
    // A size that does not fit may be an error.
    if (driver.resident_clusters(&facts.resident_clusters[size], kernel, &config) != CUDA_SUCCESS)
      facts.resident_clusters[size] = 0;
  }
  if (facts.resident_clusters[1] > 0) facts.multiprocessors = min(facts.multiprocessors, facts.resident_clusters[1]);
}

}  // namespace tilegemm::detail
