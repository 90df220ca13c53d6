// What the generated sources share: tensors as views, and launches on PyTorch's stream with PyTorch's memory.
#pragma once

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/extra/cuda/device_guard.h>
#include <tvm/ffi/function.h>

#include <tilegemm/dlpack.hpp>
#include <tilegemm/solve.cuh>

#include "elementwise.cuh"

namespace tg = tilegemm;
namespace ep = tg::epilogue;
using Tensor = DLTensor*;
using Bytes = tvm::ffi::Optional<tvm::ffi::TensorView>;

template <class T>
auto rows(Tensor tensor) {
  return tg::view_of<T>(*tensor);
}

template <class T>
auto cols(Tensor tensor) {
  return tg::view_of<T, tg::Layout::col_major>(*tensor);
}

// Of a contiguous tensor.
template <class T>
T* data(Tensor tensor) {
  return reinterpret_cast<T*>(static_cast<char*>(tensor->data) + tensor->byte_offset);
}

inline tg::Groups groups(Tensor ends) {
  const std::int64_t count = ends->shape[0];
  return ends->dtype.bits == 32 ? tg::groups(data<std::int32_t>(ends), count)
                                : tg::groups(data<std::int64_t>(ends), count);
}

// Each member returns 0 once it has enqueued its work, or else the size of the workspace that it must be called with.
class Launch {
 public:
  Launch(Tensor first, const Bytes& workspace)
      : guard_(first->device.device_id),
        stream_(static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, first->device.device_id))),
        workspace_(workspace ? workspace.value().data_ptr() : nullptr, workspace ? workspace.value().size(0) : 0) {}

  template <tg::Math M = tg::Math::native, class Epilogue = ep::Identity>
  [[nodiscard]] std::int64_t gemm(const auto& a, const auto& b, const auto& c, const Epilogue& epilogue = {}) const {
    return run([&](const tg::Options& options) { return tg::plan<M>(a, b, c, options, epilogue); },
               [&](const tg::Options& options) { return tg::gemm<M>(a, b, c, options, epilogue); });
  }

  // c = a * b + d * e
  template <tg::Math M = tg::Math::native>
  [[nodiscard]] std::int64_t gemm_twice(const auto& a, const auto& b, const auto& d, const auto& e,
                                        const auto& c) const {
    const auto adding = [](tg::Options options) {
      options.beta = 1;
      return options;
    };
    const auto larger = [&](const tg::Options& options) {
      const tg::Plan first = tg::plan<M>(a, b, c, options);
      const tg::Plan second = tg::plan<M>(d, e, c, adding(options));
      return first.status.ok() && (!second.status.ok() || second.workspace_bytes > first.workspace_bytes) ? second
                                                                                                          : first;
    };
    return run(larger, [&](const tg::Options& options) {
      const tg::Status status = tg::gemm<M>(a, b, c, options);
      return status.ok() ? tg::gemm<M>(d, e, c, adding(options)) : status;
    });
  }

  // The rows of C past the last group become zeros.
  template <class T>
  [[nodiscard]] std::int64_t gemm_by_rows(const auto& a, const auto& b, const tg::View<T, tg::Layout::row_major>& c,
                                          const tg::Groups& g) const {
    const std::int64_t needed = gemm(a.grouped(g), b, c.grouped(g));
    if (needed == 0) require(clear_past_groups(c, g, stream_));
    return needed;
  }

  template <tg::Math M>
  [[nodiscard]] std::int64_t solve(const auto& a, const auto& b) const {
    return run([&](const tg::Options& options) { return tg::plan_solve<M>(a, b, options); },
               [&](const tg::Options& options) { return tg::solve<M>(a, b, options); });
  }

  template <class T>
  [[nodiscard]] std::int64_t gate(const Gating<T>& gating, Tensor like) const {
    require(enqueue_gating(gating, tvm::ffi::TensorView(like).numel(), stream_));
    return 0;
  }

 private:
  // As much as the library's own pool would give.
  static constexpr std::int64_t max_workspace = std::int64_t{1} << 30U;

  static void require(const tg::Status& status) {
    if (status.code() == tg::StatusCode::invalid_argument)
      TVM_FFI_THROW(ValueError) << "tilegemm: " << status.message();
    if (!status.ok()) TVM_FFI_THROW(RuntimeError) << "tilegemm: " << status.message();
  }

  static void require(cudaError_t error) {
    if (error != cudaSuccess) TVM_FFI_THROW(RuntimeError) << "tilegemm: " << cudaGetErrorString(error);
  }

  [[nodiscard]] std::int64_t run(const auto& plan, const auto& enqueue) const {
    if (workspace_.bytes() == 0) {
      const tg::Plan best = plan({.stream = stream_, .workspace = {nullptr, max_workspace}});
      require(best.status);
      if (best.workspace_bytes > 0) return static_cast<std::int64_t>(best.workspace_bytes);
    }
    require(enqueue({.stream = stream_, .workspace = workspace_}));
    return 0;
  }

  tvm::ffi::CUDADeviceGuard guard_;
  cudaStream_t stream_;
  tg::Workspace workspace_;
};
