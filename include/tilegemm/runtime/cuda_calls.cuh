// Small tools for calling the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include "tilegemm/core/config.hpp"
#include "tilegemm/core/status.hpp"

namespace tilegemm::detail {

// Per-device state lives in arrays of this length.
inline constexpr int max_devices = 64;

TILEGEMM_OUTLINE inline Status cuda_status(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return {};
  if (error == cudaErrorInsufficientDriver || error == cudaErrorNoDevice || error == cudaErrorStubLibrary) {
    return {StatusCode::cuda_error, error, "no CUDA driver or GPU is available: %s", cudaGetErrorString(error)};
  }
  const StatusCode code = error == cudaErrorMemoryAllocation ? StatusCode::out_of_memory : StatusCode::cuda_error;
  return {code, error, "%s failed: %s", doing, cudaGetErrorString(error)};
}

// While this lives, set-up calls on this thread do not invalidate a graph capture, here or on another thread.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(bool at_once = true) {
    if (at_once) begin();
  }
  ~RelaxedCapture() {
    if (has_begun_) cudaThreadExchangeStreamCaptureMode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

  void begin() {
    if (!has_begun_) cudaThreadExchangeStreamCaptureMode(&mode_);
    has_begun_ = true;
  }

 private:
  bool has_begun_ = false;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// Sets a shared pointer unless another thread was first. The builtins spare every user the compile time of <atomic>.
template <class T>
bool publish(T*& slot, T* value) {
  T* expected = nullptr;
  return __atomic_compare_exchange_n(&slot, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

template <class T>
T* published(T* const& slot) {
  return __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
}

}  // namespace tilegemm::detail
