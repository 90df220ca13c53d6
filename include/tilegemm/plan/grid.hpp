// How a kernel is launched.
#pragma once

#include "tilegemm/core/config.hpp"
#include "tilegemm/plan/device_facts.hpp"

namespace tilegemm::detail {

struct Grid {
  int blocks;
  int threads;
  bool starts_early;  // its blocks may take their places while the previous kernel is still running
  int shared_bytes = 0;
  int cluster = 1;
  // So many copies of those blocks, which tell each other apart by arch::cluster_place.
  int y = 1;
  int z = 1;
};

inline constexpr int max_blocks = 1 << 30;
inline constexpr int max_grid_side = 65535;  // along y or z

struct SmLimit {
  int max_sms = 0;  // 0 if all may be used

  // For kernels that loop over their work. With no limit, the hardware hands blocks out as multiprocessors fall free.
  [[nodiscard]] Grid grid_for(int64_t work, int threads, int shared_bytes = 0) const {
    return {static_cast<int>(min<int64_t>(work, max_sms > 0 ? max_sms : max_blocks)), threads, max_sms == 0,
            shared_bytes};
  }
};

// A max_sms that is the whole GPU, or more, limits nothing.
inline SmLimit sm_limit(int max_sms, const DeviceFacts& facts) {
  return {max_sms < facts.multiprocessors ? max_sms : 0};
}

}  // namespace tilegemm::detail
