// The functors that stand for a user's own. They are both code, and text for NVRTC.
#pragma once

#include <tilegemm/core/coord.hpp>
#include <tilegemm/epilogue/links.hpp>

#include "matrix.hpp"

#define SUPPORT_CODE_AND_TEXT(name, ...) \
  __VA_ARGS__                            \
  inline constexpr const char* name = #__VA_ARGS__;

namespace support {

// clang-format off
SUPPORT_CODE_AND_TEXT(functors_text,

TILEGEMM_HOST_DEVICE int shift_at(tg::Coord at) {
  return static_cast<int>(at.row & 7) - 2 * static_cast<int>(at.col & 3) + 3 * static_cast<int>(at.batch & 3);
}

// Its result depends on every coordinate, and it counts its calls for each element.
struct Probe {
  unsigned long long* calls = nullptr;  // one for each element, then one for calls out of range
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t batches = 0;
  int64_t matrices = 0;  // 1 if groups share C

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t slot(tg::Coord at) const {
    const bool inside = at.row >= 0 && at.row < rows && at.col >= 0 && at.col < cols && at.batch >= 0 && at.batch < batches;
    return inside ? ((matrices == 1 ? 0 : at.batch) * rows + at.row) * cols + at.col : matrices * rows * cols;
  }

  template <class X>
  TILEGEMM_DEVICE X operator()(X x, tg::Coord at) const {
    if (calls == nullptr) return x;
    tg::detail::arch::atomic_add(calls + slot(at), 1ULL);
    return x + X(static_cast<float>(shift_at(at)));
  }
};

struct Rotate {
  template <class X>
  TILEGEMM_HOST_DEVICE tg::Pair<X> operator()(X x0, X x1, tg::Coord at) const {
    return {x0 - 2 * x1 + static_cast<X>(shift_at(at)), x1 + x0};
  }
};

struct Gate {
  template <class X>
  TILEGEMM_HOST_DEVICE X operator()(X x0, X x1, tg::Coord at) const {
    return (x0 < 0 ? x1 : 3 * x0) + static_cast<X>(shift_at(at));
  }
};
)
// clang-format on

// A user's op with a state of three words, which only a header-only call can have. An entry that is missed, counted
// twice or given a wrong index changes it.
struct Checksum {
  struct State {
    std::uint32_t count;
    std::uint32_t values;
    std::uint32_t places;
  };

  std::uint32_t salt = 5;

  template <class X>
  static TILEGEMM_HOST_DEVICE State identity() {
    return {};
  }

  template <class X>
  [[nodiscard]] TILEGEMM_HOST_DEVICE State lift(X x, int64_t index) const {
    const auto value = static_cast<std::uint32_t>(static_cast<int>(4 * x));
    return {1, value, (value + salt) * static_cast<std::uint32_t>(index + 1)};
  }

  static TILEGEMM_HOST_DEVICE State merge(State a, State b) {
    return {a.count + b.count, a.values + b.values, a.places + b.places};
  }

  // The result is small enough for a double to hold exactly.
  static TILEGEMM_HOST_DEVICE int64_t finish(State state) {
    return (int64_t{state.count % 4093} << 40) + (int64_t{state.values} << 16) + state.places;
  }
};

}  // namespace support

#undef SUPPORT_CODE_AND_TEXT
