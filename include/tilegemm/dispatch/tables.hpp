// The kernels that automatic choice picks from. Each entry costs compile time in every automatic call.
#pragma once

#include "tilegemm/core/element.hpp"
#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

struct Entry {
  Policy policy;
  double efficiency = 1;
};

template <Element In, Math M>
struct TunedTable;

template <>
struct TunedTable<Element::f32, Math::native> {
  static constexpr Entry entries[] = {
      {{.engine = Engine::mma, .block = {128, 128, 32}, .stages = 3}, 0.93},
      {{.engine = Engine::mma, .block = {64, 64, 16}, .stages = 3}, 0.8},
      {{.engine = Engine::simt, .block = {128, 128, 16}, .threads = {16, 8}, .stages = 3}, 0.7},
      {{.engine = Engine::simt, .block = {64, 64, 16}, .threads = {16, 8}, .stages = 3}, 0.5},
      {{.engine = Engine::small_k}, 0.8},
  };
};

template <>
struct TunedTable<Element::f64, Math::native> {
  static constexpr Entry entries[] = {
      {{.engine = Engine::mma, .block = {128, 128, 16}, .stages = 4}, 0.93},
      {{.engine = Engine::mma, .block = {64, 64, 16}, .stages = 3}, 0.8},
      {{.engine = Engine::simt, .block = {64, 64, 8}, .stages = 3}, 0.7},
  };
};

}  // namespace tilegemm::detail
