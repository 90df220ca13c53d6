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

// The part of a multiprocessor that multiplies. The 16-bit tensor cores count twice: as a warp and as a warpgroup
// drives them.
enum class Unit { fp32, fp64, fp64_tensor, warp_tensor, warpgroup_tensor, byte_tensor };

// An instruction's speed: a unit's, divided by the turns that it takes there.
struct Throughput {
  Unit unit = Unit::fp32;
  int turns = 1;
};

// Larger clusters are not portable.
inline constexpr int max_cluster_size = 8;

// No GPU gives a block more.
inline constexpr int max_shared_bytes = 227 * 1024;

}  // namespace tilegemm::detail
