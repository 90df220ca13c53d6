// The benchmark's rows for grouped products.
#pragma once

#include "calls.hpp"
#include "measure.hpp"

namespace bench {

struct GroupedRow {
  Workload workload;  // whose batches are the groups
  tilegemm::Status (*call)(const GroupedProduct& p);
  int dealt = 8;  // rows at a time
  bool is_skewed = false;
};

// Each row is followed by its neighbours.
std::vector<GroupedRow> grouped_rows(std::uint64_t seed);

// Throws if the result is wrong.
Measurement measure(const GroupedRow& row);

}  // namespace bench
