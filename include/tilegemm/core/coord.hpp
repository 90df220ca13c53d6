// The public types that kernels see too.
#pragma once

#include <type_traits>

#include "tilegemm/core/config.hpp"

namespace tilegemm {

// The place that a view takes in a product.
enum class Operand { a, b };

// Counters in device memory, in tiles of C that have terms. A call adds to them, in stream order, if it has a guard.
struct FallbackCounts {
  unsigned long long tiles = 0;       // the tiles that the guard judged
  unsigned long long recomputed = 0;  // those that it left to native math
};

// The position of an element of C, as the caller indexes it.
struct Coord {
  std::int64_t row;
  std::int64_t col;
  std::int64_t batch;
};

// What a functor for map_pairs returns.
template <class Scalar = float>
struct Pair {
  Scalar first;
  Scalar second;
};

template <class First, class Second>
Pair(First, Second) -> Pair<std::common_type_t<First, Second>>;

}  // namespace tilegemm
