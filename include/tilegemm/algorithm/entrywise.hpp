// Launches the entrywise kernel.
#pragma once

#include "tilegemm/algorithm/entrywise.cuh"
#include "tilegemm/plan/device.hpp"

namespace tilegemm::detail {

// Takes a view that has been checked.
TILEGEMM_OUTLINE inline Status run_entrywise(ErasedView view, ElementType element, EntryChange change,
                                             const void* factor, const Options& options, Device& device) {
  constexpr int threads = EntrywiseKernel<float>::threads;
  if (view.empty()) return {};
  if (view.layout == Layout::col_major) view.transpose();
  const int64_t entries = view.geometry.rows * view.geometry.cols * view.geometry.batch_count;
  DeviceFacts facts;
  TILEGEMM_TRY(device.open(facts));
  device.launch(element_kernel(Family::entrywise, element),
                sm_limit(options.max_sms, facts).grid_for(ceil_div<int64_t>(entries, threads), threads),
                Params(device_matrix<char>(view), entries, change, factor));
  return device.status();
}

}  // namespace tilegemm::detail
