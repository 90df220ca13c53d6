// How a kernel is launched.
#pragma once

namespace tilegemm::detail {

struct Grid {
  int blocks;
  int cluster = 1;
  bool starts_early = true;  // its blocks may take their places while the previous kernel is still running
};

}  // namespace tilegemm::detail
