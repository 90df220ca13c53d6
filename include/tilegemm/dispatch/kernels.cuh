// From a policy to its kernel, and from a plan to launches.
#pragma once

#include "tilegemm/core/policy_rules.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/dispatch/arrange.hpp"
#include "tilegemm/kernel/mma_core.cuh"
#include "tilegemm/kernel/pipelined.cuh"
#include "tilegemm/kernel/reduce.cuh"
#include "tilegemm/kernel/simt_core.cuh"
#include "tilegemm/kernel/small_k.cuh"

namespace tilegemm::detail {

template <class Fixed, class Problem>
constexpr auto kernel_identity() {
  if constexpr (Fixed::value.engine == Engine::simt) {
    return std::type_identity<PipelinedKernel<Fixed, Problem, SimtCore<Fixed, Problem>>>{};
  } else if constexpr (Fixed::value.engine == Engine::mma) {
    return std::type_identity<PipelinedKernel<Fixed, Problem, MmaCore<Fixed, Problem>>>{};
  } else {
    return std::type_identity<SmallKKernel<Fixed, Problem>>{};
  }
}

template <class Fixed, class Problem>
using KernelFor = typename decltype(kernel_identity<Fixed, Problem>())::type;

template <class Problem, class Device>
Status enqueue_reduction(const ProductParams<Problem>& params, int max_blocks, Device& device) {
  using Kernel = ReduceKernel<Problem>;
  const int64_t patches = params.schedule.split_tiles() * Kernel::patches_per_tile(params.schedule.tile());
  return device.template launch<Kernel>(static_cast<int>(least<int64_t>(patches, max_blocks)), params);
}

// MaySplit false leaves the reduction kernel out of the program.
template <class Fixed, bool MaySplit, class Problem, class Device>
Status enqueue(const Problem& problem, const Request& request, const Launch& launch, char* scratch, Device& device) {
  using Kernel = KernelFor<Fixed, Problem>;
  const ProductParams<Problem> params{launch.schedule, reinterpret_cast<typename Problem::Scalar*>(scratch), problem};
  TILEGEMM_TRY(device.template launch<Kernel>(launch.schedule.workers(), params));
  if constexpr (MaySplit) {
    if (launch.schedule.split_tiles() > 0) {
      const int sms = usable_sms(request, device.facts());
      return enqueue_reduction(params, sms < device.facts().multiprocessors ? sms : 1 << 30, device);
    }
  }
  return {};
}

}  // namespace tilegemm::detail
