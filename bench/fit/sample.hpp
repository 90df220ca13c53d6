// What the fit's two programs exchange: a header and then samples, as they lie in memory. The file is only good for the
// build that wrote it.
#pragma once

#include <tilegemm/plan/scratch_layout.hpp>
#include <tilegemm/plan/timings.hpp>

namespace bench {

// Which kernels to fit. A partial fit keeps the other kernels' numbers, and the costs that all kernels share.
enum class Refitted { all, emulated, widened };

struct SampleHeader {
  tilegemm::detail::DeviceFacts facts;
  char gpu[128];
  Refitted refitted;
};

// One option's time on one product. A product's samples follow each other, in the planner's order of preference.
struct Sample {
  int product;
  tilegemm::detail::Request request;
  tilegemm::detail::KernelKey key;
  tilegemm::detail::Candidate candidate;  // whose pointers mean nothing to another program
  tilegemm::detail::ScratchLayout scratch;
  double clocks;
};

}  // namespace bench
