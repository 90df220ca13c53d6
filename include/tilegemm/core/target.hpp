// What a kernel needs of a GPU.
#pragma once

#include "tilegemm/core/config.hpp"

namespace tilegemm::detail {

// An instruction set, as 10 * major + minor. Hopper's own instructions (sm_90a) are in no later one.
struct Target {
  int sm = 75;
  bool hopper_only = false;

  friend bool operator==(const Target&, const Target&) = default;

  [[nodiscard]] TILEGEMM_HOST_DEVICE constexpr bool includes(Target needed) const {
    return sm >= needed.sm && (hopper_only || !needed.hopper_only);
  }
};

// The part of a multiprocessor that multiplies. The tensor cores count twice for 16 and for 8 bits: as a warp and as a
// warpgroup drives them.
enum class Unit { fp32, fp64, fp64_tensor, warp_tensor, warpgroup_tensor, byte_tensor, warp_byte_tensor };

// An instruction's speed: a unit's, divided by the turns that it takes there.
struct Throughput {
  Unit unit = Unit::fp32;
  int turns = 1;
  friend constexpr bool operator==(const Throughput&, const Throughput&) = default;
};

// Larger clusters are not portable.
inline constexpr int max_cluster_size = 8;

// No GPU gives a block more.
inline constexpr int max_shared_bytes = 227 * 1024;

// The blocks to fit on a multiprocessor, which sets the compiler's register budget.
constexpr int blocks_that_fit(int threads, int registers, int shared_bytes) {
  // Each of four schedulers has its own 16384 registers.
  const int warps = 4 * (16384 / (warp_size * round_up(min(registers, 255), 8)));
  const int by_registers = min(warps, 32) / ceil_div(threads, warp_size);
  return clamp(min(by_registers, 228 * 1024 / (shared_bytes + 1024)), 1, 16);
}

}  // namespace tilegemm::detail
