// The current GPU as a place to run kernels. The simulator offers the same interface.
#pragma once

#include "tilegemm/plan/grid.hpp"
#include "tilegemm/runtime/read_facts.cuh"
#include "tilegemm/runtime/scratch.cuh"
#include "tilegemm/runtime/stream.hpp"
#include "tilegemm/runtime/tensor_map.cuh"

namespace tilegemm::detail {

// Internal linkage, here and so in every template that takes a Gpu: files built with different -arch flags hold
// different kernels, and the linker must not merge them.
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, Kernel::blocks_per_sm)
    kernel_entry(const __grid_constant__ typename Kernel::Params params) {
  extern __shared__ __align__(1024) char tilegemm_shared[];
  if constexpr (arch::compiled_for.includes(Kernel::needs)) {
    Kernel::run(params, tilegemm_shared);
  } else {
    __trap();
  }
}

// Never launched. Its attributes tell the host which build of this file the driver picked; host code has no other
// way to tell sm_90a from sm_90.
template <class = void>
__global__ void __launch_bounds__(arch::compiled_for.hopper_only ? 64 : 1) probe_kernel() {}

// After a launch has failed, the others do nothing, and status() tells why.
template <class = void>
class Gpu {
 public:
  static constexpr bool can_run(Target /*needs*/) { return true; }

  explicit Gpu(cudaStream_t stream) : stream_(named_stream(stream)) {}

  // The facts are those of the stream's context, which may be a green one with a share of the GPU.
  Status open(DeviceFacts& facts) {
    TILEGEMM_TRY(driver_.status);
    CUcontext context = nullptr;
    unsigned long long id = 0;
    const auto identify = [&] {
      const CUresult result = driver_.stream_context(stream_, &context);
      return result == CUDA_SUCCESS ? driver_.context_id(context, &id) : result;
    };
    if (identify() != CUDA_SUCCESS) {
      // A new host thread, or one that has reset its device, has no context until a runtime call needs one.
      TILEGEMM_TRY(cuda_status(cudaFree(nullptr), "creating a context"));
      TILEGEMM_TRY(cuda_status(identify(), "finding the stream's context"));
    }
    static const Context* first = nullptr;
    for (const Context** slot = &first;; slot = &context_->next) {
      if (published(*slot) == nullptr) TILEGEMM_TRY(add_context(*slot, context, id));
      context_ = published(*slot);
      if (context_->id == id) break;
    }
    facts = context_->facts;
    return {};
  }

  [[nodiscard]] const Status& status() const { return status_; }

  Status allocate(void*& memory, size_t bytes) const {
    return allocate_scratch(memory, bytes, context_->device, context_->facts.pool_limit, stream_);
  }

  void release(void* memory) { note(cudaFreeAsync(memory, stream_), "freeing scratch memory"); }

  void encode(arch::TensorMap& map, const ErasedView& view, int planes, int box_rows, bool rounds_to_tf32,
              int box_bytes = 128, int box_planes = 1) {
    CUresult result = encode_tensor_map(map, view, planes, box_rows, rounds_to_tf32, box_bytes, box_planes);
    // A new host thread may have been given a stream, and still have no context.
    if (result == CUDA_ERROR_INVALID_CONTEXT && cudaFree(nullptr) == cudaSuccess) {
      result = encode_tensor_map(map, view, planes, box_rows, rounds_to_tf32, box_bytes, box_planes);
    }
    note(static_cast<cudaError_t>(result), "making a tensor map");
  }

  template <class Kernel>
  void launch(Grid grid, const typename Kernel::Params& params) {
    if (grid.threads == 0) grid.threads = Kernel::threads;
    launch(reinterpret_cast<const void*>(&kernel_entry<Kernel>), grid, &params);
  }

 private:
  // In a list that only grows. No two contexts of a process ever have one id.
  struct Context {
    unsigned long long id = 0;
    int device = 0;
    DeviceFacts facts;
    mutable const Context* next = nullptr;
  };

  TILEGEMM_OUTLINE void note(cudaError_t error, const char* doing) {
    if (error != cudaSuccess && status_.ok()) status_ = cuda_status(error, doing);
  }

  // The limit belongs to the kernel, which other threads launch with other sizes, so all set it to the same value. They
  // do so at every launch: it is cheap, and a remembered setting would be wrong after cudaDeviceReset.
  void allow_all_shared_memory(const void* kernel) {
    cudaFunction_t function = nullptr;
    note(cudaGetFuncBySymbol(&function, kernel), "loading a kernel");
    int static_bytes = 0;
    CUresult result = driver_.get_attribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    if (result == CUDA_SUCCESS) {
      result = driver_.set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     context_->facts.shared_bytes_per_block - static_bytes);
    }
    note(static_cast<cudaError_t>(result), "reserving shared memory");
  }

  TILEGEMM_OUTLINE void launch(const void* kernel, Grid grid, const void* params) {
    const int shared_bytes = grid.shared_bytes;
    if (shared_bytes > 48 * 1024 && status_.ok()) allow_all_shared_memory(kernel);
    if (!status_.ok()) return;
    cudaLaunchAttribute attributes[3] = {};
    unsigned count = 0;
    if (grid.starts_early && context_->facts.code.sm >= 90) {
      attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
      attributes[count].id = cudaLaunchAttributeClusterDimension;
      attributes[count++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
      // By default small blocks wait to be spread out, for as long as another kernel holds most multiprocessors.
      attributes[count].id = cudaLaunchAttributeClusterSchedulingPolicyPreference;
      attributes[count++].val.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicyLoadBalancing;
    }
    const cudaLaunchConfig_t config{dim3(grid.blocks), dim3(grid.threads), static_cast<size_t>(shared_bytes),
                                    stream_,           attributes,         count};
    void* arguments[] = {const_cast<void*>(params)};
    note(cudaLaunchKernelExC(&config, kernel, arguments), "launching a kernel");
  }

  // Another thread may fill the slot first.
  TILEGEMM_OUTLINE Status add_context(const Context*& slot, CUcontext handle, unsigned long long id) const {
    Context context{id, 0, {}, nullptr};
    TILEGEMM_TRY(cuda_status(driver_.push_context(handle), "entering the stream's context"));
    const Status status = read_context(context);
    driver_.pop_context(&handle);
    if (!status.ok()) return status;
    const auto* kept = new Context(context);
    if (!publish(slot, kept)) delete kept;
    return {};
  }

  Status read_context(Context& context) const {
    DeviceFacts& facts = context.facts;
    TILEGEMM_TRY(cuda_status(cudaGetDevice(&context.device), "finding the current device"));
    if (context.device >= max_devices) {
      return TILEGEMM_REFUSAL(unsupported, "the current device is %d, and the limit is %d devices", context.device,
                              max_devices);
    }
    TILEGEMM_TRY(read_device_facts(facts, context.device));

    const auto* const probe = reinterpret_cast<const void*>(&probe_kernel<>);
    cudaFuncAttributes attributes = {};
    cudaError_t error = cudaFuncGetAttributes(&attributes, probe);
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
      return {StatusCode::unsupported, error, "the program holds no code for this GPU: compile with -arch=sm_%d%s",
              facts.sm, facts.sm == 90 ? "a" : ""};
    }
    facts.code = {attributes.ptxVersion, attributes.maxThreadsPerBlock > 32};
    cudaFunction_t function = nullptr;
    if (error == cudaSuccess) error = cudaGetFuncBySymbol(&function, probe);
    if (error == cudaSuccess && facts.sm >= 90) count_resident_clusters(facts, function, stream_);
    return cuda_status(error, "loading the kernels");
  }

  RelaxedCapture relaxed_;
  const Driver& driver_ = Driver::get();
  cudaStream_t stream_;
  const Context* context_ = nullptr;
  Status status_;
};

}  // namespace
}  // namespace tilegemm::detail
