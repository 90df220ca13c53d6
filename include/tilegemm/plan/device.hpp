// A place to run kernels: a GPU with some source of kernels, or the simulator.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/plan/grid.hpp"
#include "tilegemm/plan/params.hpp"
#include "tilegemm/plan/tensor_layout.hpp"

namespace tilegemm::detail {

struct Decision;

// A device serves one stream. After a launch has failed the later ones do nothing, and status() tells why.
class Device {
 public:
  // Must be called before any other member.
  virtual Status open(DeviceFacts& facts) = 0;

  // Called before a product's first launch, so that a source that compiles can do all its kernels at once.
  virtual void load(const Signature& /*signature*/, const Decision& /*decision*/) {}

  // Scratch memory is taken and given back in the stream's order.
  virtual Status allocate(void*& memory, size_t bytes) = 0;
  virtual void release(void* memory) = 0;

  virtual void encode(arch::TensorMap& map, const TensorLayout& layout) = 0;
  virtual void launch(const KernelSpec& kernel, const Grid& grid, const Params& params) = 0;

  [[nodiscard]] const Status& status() const { return status_; }

  virtual ~Device() = default;

 protected:
  void note(const Status& status) {
    if (status_.ok()) status_ = status;
  }

 private:
  Status status_;
};

}  // namespace tilegemm::detail
