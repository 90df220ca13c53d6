// The benchmark's rows for FP8, INT8 and four-bit weights.
#pragma once

#include "measure.hpp"
#include "peers.hpp"

namespace bench {

struct NarrowRow {
  Workload workload;
  NarrowPeer peer;
  // Throws if the result is wrong.
  Measurement (*measure)(const NarrowRow& row);
};

// Each row is followed by its neighbours.
std::vector<NarrowRow> narrow_rows(std::uint64_t seed);

}  // namespace bench
