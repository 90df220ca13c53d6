// The driver functions that the library needs. The runtime finds them, so nothing links to libcuda. Unlike the
// runtime's own, they leave the caller's pending error alone.
#pragma once

#include <cuda.h>

#include "tilegemm/runtime/cuda_calls.cuh"

namespace tilegemm::detail {

class Driver {
 public:
  static const Driver& get() {
    static const Driver driver;
    return driver;
  }

  Status status;  // of looking the functions up

  decltype(&cuStreamGetCtx) stream_context = nullptr;
  decltype(&cuCtxGetId) context_id = nullptr;
  decltype(&cuCtxPushCurrent) push_context = nullptr;
  decltype(&cuCtxPopCurrent) pop_context = nullptr;
  decltype(&cuDeviceGetName) device_name = nullptr;
  decltype(&cuFuncGetAttribute) get_attribute = nullptr;
  decltype(&cuFuncSetAttribute) set_attribute = nullptr;
  decltype(&cuOccupancyMaxActiveClusters) resident_clusters = nullptr;
  decltype(&cuTensorMapEncodeTiled) encode_tensor_map = nullptr;
  decltype(&cuMemPoolCreate) create_pool = nullptr;
  decltype(&cuMemAllocFromPoolAsync) allocate_from_pool = nullptr;

  // Null if the driver lacks it.
  [[nodiscard]] void* address_of(const char* name, int since = version) const {
    void* address = nullptr;
    if (look_up_ != nullptr)
      reinterpret_cast<decltype(&cuGetProcAddress)>(look_up_)(name, &address, since, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                                                              nullptr);
    return address;
  }

 private:
  // Each function is asked for as it was in this version, whichever runtime is loaded.
  static constexpr int version = 12000;

  TILEGEMM_OUTLINE Driver() {
    // A program built with CUDA 12.5 to 12.9 may load the 12.4 runtime, which lacks the newer call.
#if CUDART_VERSION >= 13000
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion("cuGetProcAddress", &look_up_, version, cudaEnableLegacyStream, nullptr);
#else
    const cudaError_t error = cudaGetDriverEntryPoint("cuGetProcAddress", &look_up_, cudaEnableLegacyStream, nullptr);
#endif
    status = cuda_status(error, "looking up the driver's functions");
    find(stream_context, "cuStreamGetCtx");
    find(context_id, "cuCtxGetId");
    find(push_context, "cuCtxPushCurrent");
    find(pop_context, "cuCtxPopCurrent");
    find(device_name, "cuDeviceGetName");
    find(get_attribute, "cuFuncGetAttribute");
    find(set_attribute, "cuFuncSetAttribute");
    find(resident_clusters, "cuOccupancyMaxActiveClusters");
    find(encode_tensor_map, "cuTensorMapEncodeTiled");
    find(create_pool, "cuMemPoolCreate");
    find(allocate_from_pool, "cuMemAllocFromPoolAsync");
  }

  template <class Function>
  void find(Function& function, const char* name) {
    function = reinterpret_cast<Function>(address_of(name));
    if (function == nullptr && status.ok()) status = TILEGEMM_REFUSAL(unsupported, "the driver lacks %s", name);
  }

  void* look_up_ = nullptr;
};

// The two kinds of error share their numbers.
inline Status cuda_status(CUresult result, const char* doing) {
  return cuda_status(static_cast<cudaError_t>(result), doing);
}

}  // namespace tilegemm::detail
