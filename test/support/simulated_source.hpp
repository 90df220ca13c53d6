// The kernels of the paths that are data, in the simulator. write_kernels.cpp writes the files that add them.
#pragma once

#include <map>
#include <tilegemm/epilogue/fused/quantizing.cuh>
#include <tilegemm/testing/simulator/device.hpp>

#include "functors.hpp"

namespace support {

// The key of a kernel is its declaration.
inline std::map<std::string, tg::detail::CompiledKernel>& simulated_kernels() {
  static std::map<std::string, tg::detail::CompiledKernel> all;
  return all;
}

template <class Kernel>
struct AddKernel {
  explicit AddKernel(const char* declaration) {
    simulated_kernels()[declaration] = {tg::detail::Simulator::entry<Kernel>(), sizeof(typename Kernel::Params)};
  }
};

}  // namespace support
