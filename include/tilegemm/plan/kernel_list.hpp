// The kernels that a call may launch, so that a source can compile them ahead.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"

namespace tilegemm::detail {

// Which of the helper kernels a call may need.
struct Needs {
  bool packing = true;
  bool split_k = true;
  bool map_arrays = true;
};

struct KernelList {
  KernelSpec specs[96] = {};
  int count = 0;

  constexpr void add(const KernelSpec& spec) {
    for (int i = 0; i < count; ++i) {
      if (specs[i] == spec) return;
    }
    specs[count++] = spec;
  }
};

}  // namespace tilegemm::detail
