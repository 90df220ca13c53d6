// cuBLAS tells all of a handle's state but its workspace, so the routines that change that are watched.
#include "handles.hpp"

#include <map>
#include <mutex>
#include <span>

#include "real.hpp"

namespace drop_in {
namespace {

class Workspaces {
 public:
  // A static object's destructor may still use a handle.
  static Workspaces& get() {
    static auto* const workspaces = new Workspaces;
    return *workspaces;
  }

  void set(cublasHandle_t handle, std::span<char> memory) {
    const std::scoped_lock lock(mutex_);
    memory_[handle] = memory;
  }

  void forget(cublasHandle_t handle) {
    const std::scoped_lock lock(mutex_);
    memory_.erase(handle);
  }

  std::span<char> of(cublasHandle_t handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = memory_.find(handle);
    return found == memory_.end() ? std::span<char>() : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<cublasHandle_t, std::span<char>> memory_;
};

}  // namespace

bool read_handle(Call& call, cublasHandle_t handle, int32_t input_type) {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
  int max_sms = 0;
  call.require(handle != nullptr && REAL_CUBLAS(cublasGetStream_v2, handle, &stream) == CUBLAS_STATUS_SUCCESS &&
               REAL_CUBLAS(cublasGetPointerMode_v2, handle, &pointers) == CUBLAS_STATUS_SUCCESS &&
               REAL_CUBLAS(cublasGetMathMode, handle, &math) == CUBLAS_STATUS_SUCCESS &&
               REAL_CUBLAS(cublasGetSmCountTarget, handle, &max_sms) == CUBLAS_STATUS_SUCCESS);
  // Sums are always kept in full. The modes that let cuBLAS round floats leave the other types as they are.
  const int mode = math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  const bool rounds_floats = mode == CUBLAS_TF32_TENSOR_OP_MATH || mode == CUBLAS_TENSOR_OP_MATH;
  const bool has_floats = input_type == TILEGEMM_F32 || input_type == TILEGEMM_C32;
  call.require(mode == CUBLAS_DEFAULT_MATH || (rounds_floats && !has_floats), Verdict::other_math);
  const std::span<char> workspace = Workspaces::get().of(handle);
  call.setting = {stream, workspace.data(), std::ssize(workspace), max_sms};
  return pointers == CUBLAS_POINTER_MODE_DEVICE;
}

}  // namespace drop_in

using drop_in::Workspaces;

DROP_IN_ENTRY(DROP_IN_CUBLAS, cublasSetWorkspace_v2)(cublasHandle_t handle, void* memory, size_t bytes) {
  const cublasStatus_t status = REAL_CUBLAS(cublasSetWorkspace_v2, handle, memory, bytes);
  if (status == CUBLAS_STATUS_SUCCESS)
    Workspaces::get().set(handle, {static_cast<char*>(memory), memory == nullptr ? 0 : bytes});
  return status;
}

// This takes a handle back to cuBLAS's own workspace.
DROP_IN_ENTRY(DROP_IN_CUBLAS, cublasSetStream_v2)(cublasHandle_t handle, cudaStream_t stream) {
  Workspaces::get().set(handle, {});
  return REAL_CUBLAS(cublasSetStream_v2, handle, stream);
}

DROP_IN_ENTRY(DROP_IN_CUBLAS, cublasDestroy_v2)(cublasHandle_t handle) {
  Workspaces::get().forget(handle);
  return REAL_CUBLAS(cublasDestroy_v2, handle);
}
