// A two-layer MLP whose hidden units are shared among GPUs, and whose tokens are too before and after it.
//
//   examples/ranks 4 build/bin/tensor_parallel
#include "ranks.cuh"

int main() {
  using bf16 = __nv_bfloat16;
  constexpr std::int64_t tokens = 4099, width = 1024, hidden = 4096;
  const World world;

  // Every rank draws the same numbers, so that it can check its part against the whole layer.
  const Array<bf16> x(tokens * width), up(hidden * width, 1.0F / 32), down(width * hidden, 1.0F / 64);
  const Array<bf16> units(tokens * hidden, 0), y(tokens * width, 0), expected(tokens * width, 0);
  const auto all_x = tg::row_major(x.data(), tokens, width);
  const auto all_up = tg::col_major(up.data(), width, hidden);
  const auto all_down = tg::col_major(down.data(), hidden, width);
  const auto all_units = tg::row_major(units.data(), tokens, hidden);

  const auto [first_token, own_tokens] = tg::nccl::share(tokens, world.size, world.rank);
  const auto [first_unit, own_units] = tg::nccl::share(hidden, world.size, world.rank);
  const auto h = tg::row_major(units.data(), tokens, own_units);
  require(tg::nccl::all_gather_gemm(world.comm, all_x.block(first_token, 0, own_tokens, width),
                                    all_up.block(0, first_unit, width, own_units), h, {}, tg::epilogue::Relu{}));
  require(tg::nccl::gemm_reduce_scatter(world.comm, h, all_down.block(first_unit, 0, own_units, width),
                                        tg::row_major(y.data(), own_tokens, width)));

  require(tg::gemm(all_x, all_up, all_units, {}, tg::epilogue::Relu{}));
  require(tg::gemm(all_units.block(first_token, 0, own_tokens, hidden), all_down,
                   tg::row_major(expected.data(), own_tokens, width)));
  std::printf("rank %d of %d: ", world.rank, world.size);
  require_close(y.to_host(), expected.to_host(), 0x1p-8);
}
