// Products across GPUs, on NCCL. Every rank of a communicator makes the same call, on its own views. Link with -lnccl.
// docs/many-gpus.md is the manual.
#pragma once

#include "tilegemm/nccl/collectives.cuh"

namespace tilegemm::nccl {

// `a` is this rank's share of A's rows. C = A * B has all the rows, and B and C are the rank's own.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Status all_gather_gemm(ncclComm_t comm, const A& a, const B& b, const C& c,
                                            const Options& options = {}, const Epilogue& functor = {}) {
  static_assert(detail::are_for_ranks<Epilogue, A, C>(), TILEGEMM_RANKS_RULE);
  if constexpr (detail::are_for_ranks<Epilogue, A, C>())
    return detail::all_gather_gemm<M>({comm}, a, b, c, options, functor);
  return {};
}

// `c` is this rank's share of the rows of the sum, over all ranks, of their A * B.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Status gemm_reduce_scatter(ncclComm_t comm, const A& a, const B& b, const C& c,
                                                const Options& options = {}, const Epilogue& functor = {}) {
  static_assert(detail::are_for_ranks<Epilogue, A, C>(), TILEGEMM_RANKS_RULE);
  if constexpr (detail::are_for_ranks<Epilogue, A, C>())
    return detail::gemm_reduce_scatter<M>({comm}, a, b, c, options, functor);
  return {};
}

// The ranks form a grid, and each has a block of A, B and C. `row` joins those that have the same rows of A and C, and
// shares A's k columns among them. `column` joins those with the same columns of B and C, and shares B's k rows.
template <Math M = Math::native, detail::AnyView A, detail::AnyView B, detail::AnyView C,
          class Epilogue = epilogue::Identity>
[[nodiscard]] static Status summa(ncclComm_t row, ncclComm_t column, std::int64_t k, const A& a, const B& b, const C& c,
                                  const Options& options = {}, const Epilogue& functor = {}) {
  static_assert(detail::are_for_ranks<Epilogue, A, B, C>(), TILEGEMM_RANKS_RULE);
  if constexpr (detail::are_for_ranks<Epilogue, A, B, C>())
    return detail::summa<M>({row}, {column}, k, a, b, c, options, functor);
  return {};
}

}  // namespace tilegemm::nccl

#undef TILEGEMM_RANKS_RULE
