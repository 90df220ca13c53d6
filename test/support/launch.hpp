// Launches one kernel of a test's own, on the GPU or in the simulator.
#pragma once

#ifdef __CUDACC__
#include <tilegemm/tilegemm.cuh>
#else
#include <tilegemm/testing/simulator.hpp>
#endif

namespace support {

#ifdef __CUDACC__
using Place = tilegemm::detail::Gpu<>;
#else
using Place = tilegemm::detail::Simulator;
#endif

template <class Kernel>
static tilegemm::Status launch(const tilegemm::detail::Grid& grid, const typename Kernel::Params& params) {
  using namespace tilegemm::detail;
  const KernelSpec own{.variant = 1};
  const KernelTable::Row rows[] = {row_for<Place, KernelSpec{}, LinkList<>>(),
                                   {own, {Place::entry<Kernel>(), sizeof params}}};
  Place device(nullptr, {rows, 2});
  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  device.launch(own, grid, Params(params));
  return device.status();
}

}  // namespace support
