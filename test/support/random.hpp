// Seeded choices.
#pragma once

#include <cmath>

#include "product.hpp"

namespace support {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(hash(seed)) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(hash(++state_) % static_cast<uint64_t>(limit)); }
  bool one_in(int64_t n) { return below(n) == 0; }

  int64_t log_uniform(int64_t low, int64_t high) {
    const double share = (uniform(++state_) + 1) / 2;
    return std::llround(static_cast<double>(low) *
                        std::pow(static_cast<double>(high) / static_cast<double>(low), share));
  }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

 private:
  uint64_t state_;
};

}  // namespace support
