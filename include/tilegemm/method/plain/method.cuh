// From a policy to its kernel, and from a plan to launches.
#pragma once

#include "tilegemm/core/policy_rules.hpp"
#include "tilegemm/core/status.hpp"
#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/engine/small_k.cuh"
#include "tilegemm/engine/wgmma/layout.hpp"
#include "tilegemm/method/plain/pack.cuh"
#include "tilegemm/method/plain/reduce.cuh"
#include "tilegemm/plan/piece.hpp"
#include "tilegemm/tile/mma_product.cuh"
#include "tilegemm/tile/simt_product.cuh"

#ifdef __CUDACC__
#include "tilegemm/engine/wgmma/engine.cuh"
#endif

namespace tilegemm::detail {

// For wgmma this is only the kernel's description, which a host compiler can read too.
template <class Fixed, class Problem>
constexpr auto kernel_identity() {
  if constexpr (Fixed::value.engine == Engine::simt) {
    return std::type_identity<MultistageKernel<Fixed, Problem, SimtProduct<Fixed, Problem>>>{};
  } else if constexpr (Fixed::value.engine == Engine::mma) {
    return std::type_identity<MultistageKernel<Fixed, Problem, MmaProduct<Fixed, Problem>>>{};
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

template <class In, class Device>
Status enqueue_packing(const PieceInput<In>& a, const PieceInput<In>& b, const bool* wanted, const Request& request,
                       Device& device) {
  using Word = arch::Word<sizeof(In)>;
  using Kernel = PackKernel<Word>;
  const auto job = [](const PieceInput<In>& input) {
    return Kernel::job(input.source.template as<const Word>(), input.template copied<Word>(), input.copy.rows,
                       input.copy.cols, input.batches_to_copy(), input.copy.transposed);
  };
  const typename Kernel::Params params{{job(a), job(b)}, wanted};
  int64_t blocks = params.jobs[0].parts() + params.jobs[1].parts();
  // A copy that may be unwanted gets few blocks, which find that out soonest.
  if (wanted != nullptr) blocks = min<int64_t>(blocks, device.facts().multiprocessors * Kernel::blocks_per_sm);
  return blocks == 0 ? Status{} : device.template launch<Kernel>(grid_for(blocks, request, device.facts()), params);
}

// The native kernel, on the tiles that emulation rejected.
template <class Problem, class Device>
Status enqueue_recomputation(Piece<Problem> piece, const Launch& launch, Device& device) {
  const Packing packing = packing_to_recompute(launch.option.scratch, launch.request);
  if (!packing.a) piece.a.copy = {};
  if (!packing.b) piece.b.copy = {};
  const Verdicts& verdicts = piece.params.verdicts;
  TILEGEMM_TRY(enqueue_packing(piece.a, piece.b, &verdicts.tally->any_rejected, launch.request, device));
  const Problem problem = piece.on_copies();

  using Kernel = KernelFor<Fixed<Recomputing>, Problem>;
  constexpr Candidate kernel = candidate_for<Kernel>(Recomputing::value);
  Schedule schedule = arrange(kernel, {}, problem.shape.batches, launch.request, device.facts());
  schedule.deal_to(min(schedule.workers(), resident_workers(kernel, launch.request, device.facts())));
  return device.template launch<Kernel>({blocks_for(kernel, schedule)}, {schedule, nullptr, verdicts, problem});
}

template <class Fixed, bool MayPack, bool MayReduce, class Problem, class Device>
Status enqueue_piece(const Piece<Problem>& piece, const Launch& launch, Device& device) {
  constexpr bool emulated = Fixed::value.math == Math::emulated;
  const ProductParams<Problem>& params = piece.params;
  if constexpr (MayPack && !emulated) TILEGEMM_TRY(enqueue_packing(piece.a, piece.b, nullptr, launch.request, device));
  if constexpr (Fixed::value.engine == Engine::wgmma) {
    TILEGEMM_TRY(enqueue_wgmma(Fixed{}, piece, launch, device));
  } else {
    TILEGEMM_TRY(device.template launch<KernelFor<Fixed, Problem>>(
        launch.grid(params.schedule, device.facts()), {params.schedule, params.partials, {}, piece.on_copies()}));
  }
  if constexpr (emulated) {
    return enqueue_recomputation(piece, launch, device);
  } else if constexpr (MayReduce) {
    if (params.schedule.split_tiles() == 0) return {};
    using Kernel = ReduceKernel<Problem>;
    const int64_t patches = params.schedule.split_tiles() * Kernel::patches_per_tile(params);
    return device.template launch<Kernel>(grid_for(patches, launch.request, device.facts()), params);
  } else {
    return {};
  }
}

// False for MayPack or MayReduce leaves that kernel out of the program.
template <class Fixed, bool MayPack, bool MayReduce, class Problem, class Device>
Status enqueue(Problem problem, const Launch& launch, char* scratch, Device& device) {
  const ScratchLayout& layout = launch.option.scratch;
  for (int left = problem.shape.batches;; left -= layout.piece_batches) {
    problem.shape.batches = min(left, layout.piece_batches);
    const Schedule schedule = left < layout.piece_batches
                                  ? arrange(launch.kernel, launch.option.split, left, launch.request, device.facts())
                                  : launch.schedule;
    TILEGEMM_TRY(enqueue_piece<Fixed, MayPack, MayReduce>(Piece(problem, schedule, layout, scratch), launch, device));
    if (left <= layout.piece_batches) return {};
    problem.first_batch += layout.piece_batches;
    problem.a.skip_batches(layout.piece_batches);
    problem.b.skip_batches(layout.piece_batches);
    problem.c.skip_batches(layout.piece_batches);
  }
}

}  // namespace tilegemm::detail
