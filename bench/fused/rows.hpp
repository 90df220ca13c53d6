// The benchmark's fused rows. Their peer is cuBLAS's bare product, so a ratio of 1 means that the fusion is free.
#pragma once

#include "calls.hpp"
#include "measure.hpp"

namespace bench {

struct FusedRow {
  Workload workload;
  FusedCall call;
};

// Each row is followed by its neighbours.
std::vector<FusedRow> fused_rows(std::uint64_t seed);

// Throws if the result is wrong.
Measurement measure(const FusedRow& row);

}  // namespace bench
