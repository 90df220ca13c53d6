// Enqueues the gathering kernel.
#pragma once

#include "tilegemm/method/grouped/gather.cuh"
#include "tilegemm/plan/device.hpp"

namespace tilegemm::detail {

// Both views have the gathered sizes. With `odd`, its rows alternate with those of `from`.
TILEGEMM_OUTLINE inline void enqueue_gathering(ErasedView from, ErasedView to, SmLimit limit, Device& device,
                                               const ErasedView* odd = nullptr) {
  using Kernel = GatherKernel<>;
  if (to.empty()) return;
  const bool is_turned = to.layout == Layout::col_major;
  if (is_turned) {
    from.transpose();
    to.transpose();
  }
  if (odd != nullptr) from.geometry.side.of_cols = is_turned;
  Kernel::Params params{{in_bytes<const char>(from), in_bytes<const char>(odd != nullptr ? *odd : from)},
                        in_bytes<char>(to),
                        from.geometry.side,
                        odd != nullptr ? 1 : 0,
                        from.element_bytes,
                        static_cast<int>(to.geometry.batch_count),
                        from.layout != to.layout,
                        0};
  // A transposing warp reads 16 neighbours, and writes whole sectors.
  while (params.lanes_shift < (params.transposes ? 1 : 6) && params.across() > 1) ++params.lanes_shift;
  device.launch({Family::gather}, limit.grid_for(params.parts(), Kernel::threads), Params(params));
}

}  // namespace tilegemm::detail
