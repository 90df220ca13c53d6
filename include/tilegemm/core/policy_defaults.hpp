// The engines' choices for the numbers that a policy leaves at 0.
#pragma once

#include "tilegemm/core/element.hpp"
#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

// How lanes are laid over a tensor-core accumulator.
inline constexpr Policy::Grid warp_lanes{8, 4};
inline constexpr Policy::Grid warpgroup_lanes{32, 4};

// On the tensor cores, native float is widened to double.
constexpr int accumulator_bytes(const Policy& p, Element in) {
  const bool widened = p.engine != Engine::simt && in == Element::f32 && p.math == Math::native;
  return in == Element::f64 || widened ? 8 : 4;
}

// A wgmma stage is one 128-byte swizzle deep.
constexpr int wgmma_depth(const Policy& p, Element in) {
  return p.math == Math::emulated ? 64 : 128 / element_bytes(in);
}

constexpr void fill(int& number, int choice) {
  if (number == 0) number = choice;
}

constexpr void fill(Policy::Block& block, const Policy::Block& choice) {
  fill(block.m, choice.m);
  fill(block.n, choice.n);
  fill(block.k, choice.k);
}

constexpr int largest_divisor(int x, int limit) {
  while (x % limit != 0) --limit;
  return limit;
}

constexpr void fill_simt(Policy& p, Element in) {
  fill(p.block, in == Element::f64 ? Policy::Block{64, 64, 8} : Policy::Block{128, 128, 16});
  fill(p.threads.m, largest_divisor(p.block.m, 16));
  fill(p.threads.n, largest_divisor(p.block.n, 16));
  fill(p.stages, 2);
}

// Halves the warp's tile along its longer side until it fits in registers and there are four warps.
constexpr void fill_mma(Policy& p, Element in) {
  fill(p.block, {128, 128, in == Element::f64 || in == Element::f32 ? 16 : 32});
  int warps_m = max(1, p.threads.m / warp_lanes.m);
  int warps_n = max(1, p.threads.n / warp_lanes.n);
  while (true) {
    const int rows = p.block.m / warps_m;
    const int cols = p.block.n / warps_n;
    if (rows * cols * accumulator_bytes(p, in) <= 16384 && warps_m * warps_n >= 4) break;
    const bool halves_m = p.threads.m == 0 && rows % 32 == 0;
    const bool halves_n = p.threads.n == 0 && cols % 16 == 0;
    if (!halves_m && !halves_n) break;
    (halves_m && (rows > cols || !halves_n) ? warps_m : warps_n) *= 2;
  }
  fill(p.threads.m, warps_m * warp_lanes.m);
  fill(p.threads.n, warps_n * warp_lanes.n);
  fill(p.stages, 3);
}

inline constexpr int max_shared_bytes = 227 * 1024;
inline constexpr int wgmma_staging_bytes_per_warp = 4096;

constexpr void fill_wgmma(Policy& p, Element in) {
  const bool emulated = p.math == Math::emulated;
  fill(p.block, {128, emulated || p.block.m > 128 ? 128 : 256, wgmma_depth(p, in)});
  fill(p.threads.m, warpgroup_lanes.m * (p.block.m % 128 == 0 ? 2 : 1));
  fill(p.threads.n, warpgroup_lanes.n);
  const int staging = p.threads.m * p.threads.n / warp_size * wgmma_staging_bytes_per_warp;
  const int stage = (p.block.m + p.block.n) * 128 * (emulated ? 2 : 1);
  fill(p.stages, clamp((max_shared_bytes - 2048 - staging) / stage, 2, 8));
}

constexpr void fill_small_k(Policy& p, Element in) {
  const int run = vector_bytes / element_bytes(in);
  fill(p.threads.m, 4);
  fill(p.threads.n, p.block.n == 0 ? 32 : max(1, p.block.n / run));
  fill(p.block, {in == Element::f64 ? 128 : 256, p.threads.n * run, 32});
  fill(p.stages, 1);
}

// Expects numbers in 0...4096.
constexpr Policy with_defaults(Policy p, Element in) {
  if (p.engine == Engine::simt) fill_simt(p, in);
  if (p.engine == Engine::mma) fill_mma(p, in);
  if (p.engine == Engine::wgmma) fill_wgmma(p, in);
  if (p.engine == Engine::small_k) fill_small_k(p, in);
  const int sides = gcd(gcd(p.block.m, p.block.n), p.block.k);
  fill(p.vector, gcd(sides, vector_bytes / element_bytes(in)));
  fill(p.cluster.m, 1);
  fill(p.cluster.n, 1);
  return p;
}

}  // namespace tilegemm::detail
