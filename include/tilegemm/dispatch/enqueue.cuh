// From a policy to its kernel, and from a plan to launches.
#pragma once

#include "tilegemm/core/policy_rules.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/dispatch/choose.hpp"
#include "tilegemm/kernel/mma_core.cuh"
#include "tilegemm/kernel/pipelined.cuh"
#include "tilegemm/kernel/reduce.cuh"
#include "tilegemm/kernel/simt_core.cuh"
#include "tilegemm/kernel/small_k.cuh"
#include "tilegemm/kernel/wgmma/layout.hpp"

#ifdef __CUDACC__
#include "tilegemm/dispatch/enqueue_wgmma.cuh"
#endif

namespace tilegemm::detail {

// For wgmma this is only the kernel's description, which a host compiler can read too.
template <class Fixed, class Problem>
constexpr auto kernel_identity() {
  if constexpr (Fixed::value.engine == Engine::simt) {
    return std::type_identity<PipelinedKernel<Fixed, Problem, SimtCore<Fixed, Problem>>>{};
  } else if constexpr (Fixed::value.engine == Engine::mma) {
    return std::type_identity<PipelinedKernel<Fixed, Problem, MmaCore<Fixed, Problem>>>{};
  } else if constexpr (Fixed::value.engine == Engine::wgmma) {
    return std::type_identity<WgmmaLayout<Fixed, Problem>>{};
  } else {
    return std::type_identity<SmallKKernel<Fixed, Problem>>{};
  }
}

template <class Fixed, class Problem>
using KernelFor = typename decltype(kernel_identity<Fixed, Problem>())::type;

struct Recomputing {
  static constexpr Policy value = with_defaults(recompute_policy, Element::f32);
};

// The native kernel, on the tiles that emulation rejected.
template <class Problem, class Device>
Status enqueue_recomputation(const Problem& problem, const Launch& launch, char* scratch, Device& device) {
  using Kernel = KernelFor<Fixed<Recomputing>, Problem>;
  constexpr Candidate kernel = candidate_for<Kernel>(Recomputing::value);
  Schedule schedule = arrange(kernel, {}, problem.shape.batches, launch.request, device.facts());
  // Usually there is nothing to do, and a single wave of blocks finds that out soonest.
  schedule.deal_to(least(schedule.workers(), resident_workers(kernel, launch.request, device.facts())));
  const auto* const rejected = reinterpret_cast<const bool*>(scratch + launch.option.scratch.verdicts_at);
  return device.template launch<Kernel>(blocks_for(kernel, schedule), {schedule, nullptr, rejected, problem});
}

// MaySplit false leaves the reduction kernel out of the program.
template <class Fixed, bool MaySplit, class Problem, class Device>
Status enqueue_piece(const ProductParams<Problem>& params, const Launch& launch, char* scratch, Device& device) {
  if constexpr (Fixed::value.engine == Engine::wgmma) {
    TILEGEMM_TRY(enqueue_wgmma(Fixed{}, params, launch, scratch, device));
  } else {
    TILEGEMM_TRY(device.template launch<KernelFor<Fixed, Problem>>(blocks_for(launch.kernel, params.schedule), params));
  }
  if constexpr (Fixed::value.math == Math::emulated) {
    return enqueue_recomputation(params.problem, launch, scratch, device);
  } else if constexpr (MaySplit) {
    if (params.schedule.split_tiles() == 0) return {};
    using Kernel = ReduceKernel<Problem>;
    const int64_t patches = params.schedule.split_tiles() * Kernel::patches_per_tile(params);
    return device.template launch<Kernel>(grid_for(patches, launch.request, device.facts()), params);
  } else {
    return {};
  }
}

template <class Fixed, bool MaySplit, class Problem, class Device>
Status enqueue(const Problem& whole, const Launch& launch, char* scratch, Device& device) {
  const ScratchLayout& layout = launch.option.scratch;
  auto* const partials = reinterpret_cast<typename Problem::Scalar*>(scratch + layout.partials_at);
  ProductParams<Problem> params{launch.schedule, partials, nullptr, whole};
  Problem& piece = params.problem;
  while (true) {
    const int left = whole.shape.batches - piece.first_batch;
    piece.shape.batches = least(left, layout.piece_batches);
    if (left < layout.piece_batches)
      params.schedule = arrange(launch.kernel, launch.option.split, left, launch.request, device.facts());
    TILEGEMM_TRY(enqueue_piece<Fixed, MaySplit>(params, launch, scratch, device));
    if (left <= layout.piece_batches) return {};
    piece.first_batch += layout.piece_batches;
    piece.a.skip_batches(layout.piece_batches);
    piece.b.skip_batches(layout.piece_batches);
    piece.c.skip_batches(layout.piece_batches);
  }
}

}  // namespace tilegemm::detail
