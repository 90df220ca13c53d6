// The plain method: an engine multiplies the inputs as they are. Packing may come before it, and adding up the slices
// of k after it.
#pragma once

#include "tilegemm/engine/engines.cuh"
#include "tilegemm/method/plain/pack.cuh"
#include "tilegemm/method/plain/reduce.cuh"
#include "tilegemm/method/plain/tables.hpp"

namespace tilegemm::detail {

struct PlainMethod {
  static double copy_traffic(const MatrixFacts& /*input*/, const Mask& /*mask*/, int /*k*/) { return 1.9; }
  static constexpr MethodModel model{.copy_traffic = copy_traffic};

  template <class In, Math M>
  static constexpr void add_kernels(Table& table) {
    PlainKernels<In>::add(table, M);
  }

  template <Engine E, class In, Math M>
  static constexpr Policy with_defaults(Policy policy) {
    EngineNamed<E>::template fill_defaults<In, M>(policy);
    fill_common_defaults(policy, bytes_of<In>);
    return policy;
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    return EngineNamed<P.engine>::template check<Report, P, Sig>();
  }

  template <Engine E, class Tile, class Sig>
  using Kernel = typename EngineNamed<E>::template Kernel<Tile, Sig, SchedulerFor<Sig>>;

  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    return EngineNamed<E>::template traits<Kernel<E, Tile, Sig>>(policy);
  }

  // False for MayPack or MaySplit leaves that kernel out of the program.
  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(const Piece& piece, const typename Sig::Epilogue& epilogue, Device& device) {
    if constexpr (MayPack) enqueue_packing<arch::Word<sizeof(typename Sig::In)>>(piece, nullptr, device);
    const SinkFor<Sig> sink = sink_of<Sig>(piece, epilogue);
    EngineNamed<E>::template launch<Kernel<E, Tile, Sig>, Sig>(piece, scheduler_of<Sig>(piece), sink, device);
    if constexpr (MaySplit) enqueue_reduction(piece, sink, device);
  }
};

}  // namespace tilegemm::detail
