// How a kernel is launched.
#pragma once

namespace tilegemm::detail {

struct Grid {
  int blocks;
  bool starts_early;  // its blocks may take their places while the previous kernel is still running
  int shared_bytes = 0;
  int cluster = 1;
  int threads = 0;  // 0 is the kernel's own number
};

}  // namespace tilegemm::detail
