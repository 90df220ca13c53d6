// A place to run kernels: a GPU with some source of kernels, or the simulator.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/plan/grid.hpp"
#include "tilegemm/plan/params.hpp"

namespace tilegemm::detail {

struct Decision;

// The TMA moves a view in boxes of `box_planes` x `box_rows` x `box_bytes`, whose rows take 128 bytes of shared memory.
// Each matrix is `planes` such, one after the other.
struct MapBoxes {
  int planes = 1;
  int box_rows = 0;
  bool rounds_to_tf32 = false;
  int box_bytes = 128;
  int box_planes = 1;
};

// It serves one stream. After a launch has failed the others do nothing, and status() tells why.
class Device {
 public:
  // Before any other member.
  virtual Status open(DeviceFacts& facts) = 0;

  // Before a product's first launch, so that a source that compiles can do all its kernels at once.
  virtual void load(const Signature& /*signature*/, const Decision& /*decision*/) {}

  // In the stream's order.
  virtual Status allocate(void*& memory, size_t bytes) = 0;
  virtual void release(void* memory) = 0;

  virtual void encode(arch::TensorMap& map, const ErasedView& view, const MapBoxes& boxes) = 0;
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
