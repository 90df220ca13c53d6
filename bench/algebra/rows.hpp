// The benchmark's rows for complex products, symmetric ones, solves, Cholesky and lists.
#pragma once

#include "measure.hpp"

namespace bench {

struct AlgebraRow {
  Workload workload;
  Measurement (*measure)(support::Sizes sizes);  // throws if the result is wrong
};

// Each row is followed by its neighbours.
std::vector<AlgebraRow> algebra_rows(std::uint64_t seed);
std::vector<AlgebraRow> list_rows(std::uint64_t seed);

inline Measurement measure(const AlgebraRow& row) { return row.measure(row.workload.sizes); }

}  // namespace bench
