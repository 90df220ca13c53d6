// Preparing an input, and counting what fell back.
#include <tilegemm/tilegemm.cuh>

#include "program.hpp"

void check_emulation(float* memory) {
  constexpr tg::Policy emulated{.engine = tg::Engine::wgmma, .math = tg::Math::emulated};
  const auto b = tg::row_major(memory + 4, 2, 2);
  const std::size_t bytes = tg::prepared_bytes<tg::Math::emulated>(tg::Operand::b, b);
  void* planes = nullptr;
  tg::FallbackCounts* counts = nullptr;
  EXPECT(cudaMalloc(&planes, bytes) == cudaSuccess && cudaMallocManaged(&counts, sizeof *counts) == cudaSuccess);
  *counts = {};
  const tg::Prepared prepared = tg::prepare<tg::Math::emulated>(tg::Operand::b, b, {planes, bytes}, nullptr);
  EXPECT(prepared.status.ok() && tg::prepared_bytes<tg::Math::native>(tg::Operand::a, b) == 0);
  const tg::Status status = tg::gemm<emulated>(tg::row_major(memory, 2, 2), prepared.view,
                                               tg::row_major(memory + 8, 2, 2), {.fallback = counts});
  if (status.code() == tg::StatusCode::unsupported) return;
  EXPECT(status.ok() && cudaDeviceSynchronize() == cudaSuccess && holds(memory + 8, {19, 22, 43, 50}));
  EXPECT(counts->tiles == 1 && counts->recomputed == 0);
}
