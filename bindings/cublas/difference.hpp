// How far a served call's result is from cuBLAS's, and whether that is too far.
#pragma once

#include <cmath>
#include <optional>

namespace drop_in {

// The difference at the entry where it is largest. It is infinite where only one library has a NaN.
struct Difference {
  double size = 0;
  std::optional<double> bound;  // a solve has none, since its error grows with its condition
  double largest_entry = 0;

  // The size over the bound, or else over the largest entry. A bound that is not a number excuses nothing.
  [[nodiscard]] double share() const {
    if (size == 0) return 0;
    const double ratio = size / bound.value_or(largest_entry);
    return std::isnan(ratio) ? INFINITY : ratio;
  }
};

}  // namespace drop_in
