// A GPU as a place to run kernels, wherever they come from.
#pragma once

#include "tilegemm/runtime/kernel_table.hpp"
#include "tilegemm/runtime/read_facts.cuh"
#include "tilegemm/runtime/scratch.cuh"
#include "tilegemm/runtime/tensor_map.cuh"

namespace tilegemm::detail {

// A context and its facts, in a list that only grows. No two contexts of a process ever have one id.
struct Context {
  unsigned long long id = 0;
  int device = 0;
  DeviceFacts facts;
  mutable const Context* next = nullptr;
};

// A Source can `find` a kernel for a context, give its `function` in the current one, `allow_all_shared_memory` to it,
// `launch` it, and `load` a decision's kernels ahead. Making a CudaDevice calls no CUDA function.
template <class Source>
class CudaDevice : public Device {
 public:
  CudaDevice(cudaStream_t stream, const Source& source) : stream_(stream), source_(source) {}

  // The facts are those of the stream's context, which may be a green one with a share of the GPU.
  Status open(DeviceFacts& facts) override {
    relaxed_.begin();
    const Driver& driver = Driver::get();
    TILEGEMM_TRY(driver.status);
    CUcontext context = nullptr;
    unsigned long long id = 0;
    const auto identify = [&] {
      const CUresult result = driver.stream_context(stream_, &context);
      return result == CUDA_SUCCESS ? driver.context_id(context, &id) : result;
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

  void load(const Signature& signature, const Decision& decision) override {
    note(source_.load(signature, decision, *context_));
  }

  Status allocate(void*& memory, size_t bytes) override {
    return allocate_scratch(memory, bytes, context_->device, context_->facts.pool_limit, stream_);
  }

  void release(void* memory) override { note(cuda_status(cudaFreeAsync(memory, stream_), "freeing scratch memory")); }

  void encode(arch::TensorMap& map, const TensorLayout& layout) override {
    CUresult result = encode_tensor_map(map, layout);
    // A new host thread may have been given a stream, and still have no context.
    if (result == CUDA_ERROR_INVALID_CONTEXT && cudaFree(nullptr) == cudaSuccess)
      result = encode_tensor_map(map, layout);
    if (result != CUDA_SUCCESS) note(cuda_status(result, "making a tensor map"));
  }

  void launch(const KernelSpec& spec, const Grid& grid, const Params& params) override {
    if (status().ok()) note(try_launch(spec, grid, params));
  }

 private:
  TILEGEMM_OUTLINE Status try_launch(const KernelSpec& spec, const Grid& grid, const Params& params) {
    CompiledKernel kernel;
    TILEGEMM_TRY(source_.find(spec, *context_, kernel));
    TILEGEMM_TRY(check_launch(spec, kernel, params.size()));
    if (grid.shared_bytes > 48 * 1024) TILEGEMM_TRY(source_.allow_all_shared_memory(kernel, *context_));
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
    const cudaLaunchConfig_t config{dim3(grid.blocks, grid.y, grid.z),
                                    dim3(grid.threads),
                                    static_cast<size_t>(grid.shared_bytes),
                                    stream_,
                                    attributes,
                                    count};
    void* arguments[] = {const_cast<void*>(params.data())};
    return cuda_status(Source::launch(config, kernel, arguments), "launching a kernel");
  }

  // Another thread may fill the slot first.
  TILEGEMM_OUTLINE Status add_context(const Context*& slot, CUcontext handle, unsigned long long id) {
    Context context{id, 0, {}, nullptr};
    TILEGEMM_TRY(cuda_status(Driver::get().push_context(handle), "entering the stream's context"));
    const Status status = read_context(context);
    Driver::get().pop_context(&handle);
    if (!status.ok()) return status;
    const auto* kept = new Context(context);
    if (!publish(slot, kept)) delete kept;
    return {};
  }

  Status read_context(Context& context) {
    DeviceFacts& facts = context.facts;
    TILEGEMM_TRY(cuda_status(cudaGetDevice(&context.device), "finding the current device"));
    if (context.device >= max_devices) {
      return TILEGEMM_REFUSAL(unsupported, "the current device is %d, and the limit is %d devices", context.device,
                              max_devices);
    }
    TILEGEMM_TRY(read_device_facts(facts, context.device));

    CompiledKernel probe;
    TILEGEMM_TRY(source_.find({Family::probe}, context, probe));
    CUfunction function = nullptr;
    const cudaError_t error = source_.function(probe, function);
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
      return {StatusCode::unsupported, error, "the program holds no code for this GPU: compile with -arch=sm_%d%s",
              facts.sm, facts.sm == 90 ? "a" : ""};
    }
    TILEGEMM_TRY(cuda_status(error, "loading the kernels"));
    const auto get = Driver::get().get_attribute;
    int threads = 0;
    TILEGEMM_TRY(
        cuda_status(get(&facts.code.sm, CU_FUNC_ATTRIBUTE_PTX_VERSION, function), "reading a kernel's version"));
    TILEGEMM_TRY(
        cuda_status(get(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function), "reading a kernel's bounds"));
    facts.code.hopper_only = threads > 32;
    if (facts.sm >= 90) count_resident_clusters(facts, function, stream_);
    return {};
  }

  RelaxedCapture relaxed_{false};
  cudaStream_t stream_;
  Source source_;
  const Context* context_ = nullptr;
};

}  // namespace tilegemm::detail
