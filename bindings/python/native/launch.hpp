// One call of the C interface: on its output's GPU, on the caller's stream, and with the caller's allocator.
#pragma once

#include <cuda_runtime_api.h>

#include <exception>

#include "operands.hpp"

namespace native {

inline void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(std::string("tilegemm: ") + cudaGetErrorString(error));
}

class OnGpu {
 public:
  explicit OnGpu(int gpu) : gpu_(gpu) {
    require(cudaGetDevice(&before_));
    if (before_ != gpu_) require(cudaSetDevice(gpu_));
  }
  ~OnGpu() {
    if (before_ != gpu_) cudaSetDevice(before_);
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;

 private:
  int gpu_;
  int before_ = 0;
};

// Python has one word for both the math and batch invariance, which is native.
enum class Math { native = TILEGEMM_NATIVE, tf32 = TILEGEMM_TF32, emulated = TILEGEMM_EMULATED, batch_invariant = 100 };

class Launch {
 public:
  // With no stream, the output's library says which is current. allocate(bytes, gpu) returns an array; without that,
  // scratch memory comes from tilegemm's pool.
  Launch(const Matrix& output, std::optional<uintptr_t> stream, nb::handle allocate)
      : gpu_(output.gpu), allocate_(allocate) {
    if (output.is_read_only) refuse("the output is read-only");
    options.stream = reinterpret_cast<void*>(stream.value_or(0));  // NOLINT(performance-no-int-to-ptr)
    if (!stream && output.exchange != nullptr &&
        output.exchange->current_work_stream(kDLCUDA, gpu_, &options.stream) != 0)
      throw nb::python_error();
    if (!allocate.is_none()) options.allocator = &allocator_;
  }

  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  void use(Math math) {
    options.batch_invariant = math == Math::batch_invariant ? 1 : 0;
    options.math = static_cast<int32_t>(math == Math::batch_invariant ? Math::native : math);
  }

  const tilegemm_matrix* read(const Matrix& input) const {
    require_one_gpu(gpu_, input.gpu);
    return &input.view;
  }

  // Other threads run meanwhile, since a first call compiles.
  template <class... Matrices>
  void run(auto function, Matrices... matrices) {
    const OnGpu on_gpu(gpu_);
    const tilegemm_status status = [&] {
      const nb::gil_scoped_release released;
      return function(matrices..., &options);
    }();
    if (is_interrupted_ || (status.code == TILEGEMM_OUT_OF_MEMORY && failure_ != nullptr))
      std::rethrow_exception(failure_);
    if (status.code == TILEGEMM_INVALID_ARGUMENT) refuse(status.message);
    if (status.code != TILEGEMM_OK) throw std::runtime_error(std::string("tilegemm: ") + status.message);
  }

  tilegemm_options options = tilegemm_default_options();

 private:
  // The array before is dropped first. Its library gives memory out in the stream's order, so that may be reused.
  static void* allocate(void* context, size_t bytes) {
    Launch& launch = *static_cast<Launch*>(context);
    const nb::gil_scoped_acquire held;
    try {
      launch.scratch_.reset();
      launch.scratch_ = launch.allocate_(bytes, launch.gpu_);
      return const_cast<char*>(Array(launch.scratch_).data());
    } catch (const nb::python_error& error) {
      if (launch.is_interrupted_) return nullptr;
      launch.is_interrupted_ = !error.matches(PyExc_Exception);
      launch.failure_ = std::current_exception();
      return nullptr;
    }
  }

  int gpu_;
  nb::handle allocate_;
  nb::object scratch_;
  std::exception_ptr failure_;
  bool is_interrupted_ = false;
  tilegemm_allocator allocator_{allocate, [](void* /*context*/, void* /*memory*/) {}, this};
};

}  // namespace native
