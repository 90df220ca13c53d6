// The rules that a policy must keep. An illegal policy trips exactly one static_assert.
#pragma once

#include <initializer_list>

#include "tilegemm/core/policy_defaults.hpp"

namespace tilegemm::detail {

enum class Rule {
  none,
  number_range,
  math_type,
  math_engine,
  thread_count,
  whole_outputs,
  outputs_per_thread,
  vector_width,
  vector_divides,
  stages,
  cluster_engine,
  mma_threads,
  mma_block,
  wgmma_float,
  wgmma_threads,
  wgmma_block,
  wgmma_depth,
  wgmma_registers,
  wgmma_cluster,
  emulated_tile,
  small_k_threads,
  small_k_shape,
  small_k_dense,
};

constexpr Rule broken_simt_rule(const Policy& p) {
  if (p.block.m % p.threads.m != 0 || p.block.n % p.threads.n != 0) return Rule::whole_outputs;
  return Rule::none;
}

constexpr Rule broken_mma_rule(const Policy& p, Element in) {
  if (p.threads.m % warp_lanes.m != 0 || p.threads.n % warp_lanes.n != 0) return Rule::mma_threads;
  const int depth = element_bytes(in) == 2 ? 16 : 8;
  if (p.block.m % (2 * p.threads.m) != 0 || p.block.n % (2 * p.threads.n) != 0 || p.block.k % depth != 0) {
    return Rule::mma_block;
  }
  return Rule::none;
}

constexpr Rule broken_wgmma_rule(const Policy& p, Element in) {
  if (in == Element::f64 || (in == Element::f32 && p.math == Math::native)) return Rule::wgmma_float;
  if ((p.threads.m != 32 && p.threads.m != 64) || p.threads.n != 4) return Rule::wgmma_threads;
  if (p.block.m % (2 * p.threads.m) != 0 || p.block.m > 256 || p.block.n % 64 != 0 || p.block.n > 256) {
    return Rule::wgmma_block;
  }
  if (p.block.k != wgmma_depth(p, in)) return Rule::wgmma_depth;
  const int outputs = p.block.m * p.block.n / (p.threads.m * p.threads.n);
  if (p.math == Math::emulated && (p.block.n != 128 || outputs != 64 || p.split_k > 1)) return Rule::emulated_tile;
  if (outputs > 128) return Rule::wgmma_registers;
  if (4 % (p.cluster.m * p.cluster.n) != 0) return Rule::wgmma_cluster;
  return Rule::none;
}

constexpr Rule broken_small_k_rule(const Policy& p, Element in, bool masked) {
  if (p.threads.m != 4 || p.threads.n % 8 != 0 || p.block.n != p.threads.n * vector_bytes / element_bytes(in)) {
    return Rule::small_k_threads;
  }
  if (p.block.m % 16 != 0 || p.block.k % 16 != 0 || p.block.k > 64 || p.stages != 1 || p.split_k > 1) {
    return Rule::small_k_shape;
  }
  return masked ? Rule::small_k_dense : Rule::none;
}

constexpr Rule broken_engine_rule(const Policy& p, Element in, bool masked) {
  if (p.engine == Engine::simt) return broken_simt_rule(p);
  if (p.engine == Engine::mma) return broken_mma_rule(p, in);
  if (p.engine == Engine::wgmma) return broken_wgmma_rule(p, in);
  return broken_small_k_rule(p, in, masked);
}

constexpr Rule first_broken_rule(const Policy& given, Element in, bool masked) {
  for (const int number : {given.block.m, given.block.n, given.block.k, given.threads.m, given.threads.n, given.vector,
                           given.stages, given.cluster.m, given.cluster.n, given.split_k}) {
    if (number < 0 || number > 4096) return Rule::number_range;
  }
  const Policy p = with_defaults(given, in);
  const bool wgmma = p.engine == Engine::wgmma;
  if (p.math != Math::native && in != Element::f32) return Rule::math_type;
  if (p.math != Math::native && !wgmma && (p.math != Math::tf32 || p.engine != Engine::mma)) return Rule::math_engine;
  if (p.threads.m * p.threads.n > 1024) return Rule::thread_count;
  if (const Rule rule = broken_engine_rule(p, in, masked); rule != Rule::none) return rule;
  if (p.engine != Engine::small_k && p.block.m * p.block.n > 256 * p.threads.m * p.threads.n) {
    return Rule::outputs_per_thread;
  }
  if ((element_bytes(in) == 2 ? 8 : 4) % p.vector != 0) return Rule::vector_width;
  if (p.block.m % p.vector != 0 || p.block.n % p.vector != 0 || p.block.k % p.vector != 0) return Rule::vector_divides;
  if (p.stages > (p.engine == Engine::simt ? 4 : wgmma ? 12 : 8) || (wgmma && p.stages < 2)) return Rule::stages;
  if (!wgmma && p.cluster.m * p.cluster.n > 1) return Rule::cluster_engine;
  return Rule::none;
}

template <Rule Broken>
constexpr bool assert_rules() {
  static_assert(Broken != Rule::number_range, "tilegemm: every number in a policy must be in 0...4096");
  static_assert(Broken != Rule::math_type, "tilegemm: Math::tf32 and Math::emulated are for float inputs");
  static_assert(Broken != Rule::math_engine,
                "tilegemm: Math::tf32 needs the mma or wgmma engine, and Math::emulated the wgmma engine");
  static_assert(Broken != Rule::thread_count, "tilegemm: threads.m * threads.n must be at most 1024");
  static_assert(Broken != Rule::whole_outputs,
                "tilegemm: threads.m must divide block.m and threads.n must divide block.n");
  static_assert(Broken != Rule::outputs_per_thread,
                "tilegemm: a thread can hold at most 256 outputs: use a smaller block or more threads");
  static_assert(Broken != Rule::vector_width, "tilegemm: vector must be 1, 2 or 4, or 8 for 16-bit inputs");
  static_assert(Broken != Rule::vector_divides, "tilegemm: vector must divide block.m, block.n and block.k");
  static_assert(Broken != Rule::stages, "tilegemm: stages must be 1...4 on simt, 1...8 on mma and 2...12 on wgmma");
  static_assert(Broken != Rule::cluster_engine, "tilegemm: only the wgmma engine has clusters");
  static_assert(Broken != Rule::mma_threads,
                "tilegemm: on mma a warp is 8 x 4 threads, so threads.m must be a multiple of 8 and threads.n of 4");
  static_assert(Broken != Rule::mma_block,
                "tilegemm: on mma block.m must be a multiple of 2 * threads.m, block.n of 2 * threads.n, and block.k "
                "of 8, or of 16 for 16-bit inputs");
  static_assert(Broken != Rule::wgmma_float,
                "tilegemm: wgmma takes 16-bit inputs, or float with Math::tf32 or Math::emulated");
  static_assert(Broken != Rule::wgmma_threads,
                "tilegemm: on wgmma threads must be {32, 4} or {64, 4}: one or two warpgroups");
  static_assert(Broken != Rule::wgmma_block,
                "tilegemm: on wgmma block.m must be a multiple of 2 * threads.m and block.n of 64, both at most 256");
  static_assert(Broken != Rule::wgmma_depth, "tilegemm: on wgmma block.k must be 64, or 32 with Math::tf32");
  static_assert(Broken != Rule::wgmma_registers, "tilegemm: on wgmma a thread can hold at most 128 outputs");
  static_assert(Broken != Rule::emulated_tile,
                "tilegemm: with Math::emulated each warpgroup's tile must be 64 x 128, and split_k 1");
  static_assert(Broken != Rule::wgmma_cluster, "tilegemm: a cluster must have 1, 2 or 4 blocks");
  static_assert(Broken != Rule::small_k_threads,
                "tilegemm: on small_k threads.m must be 4, threads.n a multiple of 8, and block.n must give each of "
                "threads.n 16 bytes of inputs");
  static_assert(Broken != Rule::small_k_shape,
                "tilegemm: on small_k block.m and block.k must be multiples of 16, block.k at most 64, and stages and "
                "split_k 1");
  static_assert(Broken != Rule::small_k_dense, "tilegemm: the small_k engine takes dense views only");
  return Broken == Rule::none;
}

}  // namespace tilegemm::detail
