// The plain method's kernels for each element type.
#pragma once

#include "tilegemm/core/element.hpp"
#include "tilegemm/plan/table.hpp"

namespace tilegemm::detail {

constexpr Policy simt_tile(Policy::Block block, Policy::Grid threads, int stages) {
  return {.engine = Engine::simt, .block = block, .threads = threads, .stages = stages};
}

constexpr Policy mma_tile(Policy::Block block, int stages, Policy::Grid threads = {}, Math math = Math::native) {
  return {.engine = Engine::mma, .math = math, .block = block, .threads = threads, .stages = stages};
}

constexpr Policy wgmma_tile(int m, int n, Math math = Math::native, int stages = 0) {
  return {.engine = Engine::wgmma, .math = math, .block = {m, n}, .stages = stages};
}

constexpr Policy small_k_tile(int m, int k) { return {.engine = Engine::small_k, .block = {m, 0, k}}; }

constexpr void add_float_kernels(Table& table, Math math) {
  if (math == Math::tf32) {
    table.add({
        {wgmma_tile(128, 256, math), {1, 1, 4300, 83}},
        {wgmma_tile(64, 128, math), {0.71, 0.71, 270, 2300}},
        {mma_tile({128, 128, 16}, 3, {}, math), {0.68, 0.38, 4000, 5800}},
    });
  } else {
    table.add({
        {mma_tile({64, 128, 32}, 3), {1, 0.82, 2400, 5700}},
        {mma_tile({64, 64, 32}, 3), {1, 0.61, 1400, 3400}},
    });
  }
  table.add({
      {mma_tile({64, 64, 16}, 4), {0.97, 0.78, 1000, 3600}, Serves::dense},
      {mma_tile({128, 32, 32}, 2), {0.92, 0.68, 1100, 3300}, Serves::dense},
      {mma_tile({64, 32, 32}, 3), {0.93, 0.67, 1100, 3300}, Serves::dense},
      {mma_tile({32, 64, 32}, 3), {0.91, 0.67, 960, 3200}, Serves::dense},
      {mma_tile({32, 32, 32}, 3), {0.83, 0.44, 740, 2800}},
      {mma_tile({64, 8, 64}, 4), {0.58, 0.32, 1800, 3100}, Serves::dense},
      {mma_tile({16, 64, 32}, 4), {0.73, 0.39, 930, 3000}, Serves::dense},
      {mma_tile({16, 16, 16}, 1, {8, 4}), {0.38, 0.031, 140, 2100}, Serves::dense},
      {small_k_tile(512, 32), {1, 0.49, 10, 1900}, Serves::dense},
      {small_k_tile(128, 32), {1, 0.46, 30, 2500}, Serves::dense},
      {small_k_tile(256, 64), {1, 0.77, 42, 4000}, Serves::dense},
      {simt_tile({64, 128, 16}, {8, 16}, 3), {0.79, 0.66, 2600, 8000}},
  });
}

constexpr void add_double_kernels(Table& table) {
  table.add({
      {mma_tile({128, 128, 16}, 4), {1, 1, 13000, 13000}},
      {mma_tile({64, 64, 16}, 3), {0.79, 0.59, 2200, 4100}},
      {mma_tile({32, 32, 16}, 4), {0.56, 0.33, 1000, 3000}},
      {mma_tile({64, 8, 32}, 4), {0.31, 0.29, 1300, 3700}, Serves::dense},
      {mma_tile({16, 64, 16}, 4), {0.42, 0.33, 780, 3400}, Serves::dense},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.29, 0.027, 240, 2700}, Serves::dense},
      {small_k_tile(256, 32), {1, 0.42, 430, 3200}, Serves::dense},
      {simt_tile({64, 64, 8}, {}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_16_bit_kernels(Table& table) {
  table.add({
      {wgmma_tile(128, 256), {1, 1, 2400, 3100}},
      {wgmma_tile(128, 192), {1, 1, 3100, 1100}},
      {wgmma_tile(128, 128), {0.98, 0.98, 1600, 1900}},
      {wgmma_tile(128, 64), {0.62, 0.62, 780, 2500}, Serves::dense},
      {wgmma_tile(64, 128), {0.84, 0.84, 1700, 1500}, Serves::dense},
      {wgmma_tile(64, 64, Math::native, 12), {0.87, 0.87, 990, 2200}, Serves::dense},
      {wgmma_tile(64, 64, Math::native, 5), {0.33, 0.33, 600, 2100}},
      {mma_tile({128, 128, 32}, 3), {0.67, 0.33, 2500, 5600}},
      {mma_tile({64, 128, 32}, 4), {0.49, 0.34, 1300, 5400}, Serves::dense},
      {mma_tile({64, 64, 32}, 4), {0.39, 0.19, 1100, 3600}},
      {mma_tile({32, 32, 64}, 3), {0.26, 0.079, 1000, 2800}},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.018, 0.005, 45, 2900}, Serves::dense},
      {small_k_tile(256, 32), {0.94, 0.25, 480, 5800}, Serves::dense},
  });
}

template <class T>
struct PlainKernels;

template <>
struct PlainKernels<float> {
  static constexpr void add(Table& table, Math math) { add_float_kernels(table, math); }
};

template <>
struct PlainKernels<double> {
  static constexpr void add(Table& table, Math /*math*/) { add_double_kernels(table); }
};

template <>
struct PlainKernels<__half> {
  static constexpr void add(Table& table, Math /*math*/) { add_16_bit_kernels(table); }
};

template <>
struct PlainKernels<__nv_bfloat16> {
  static constexpr void add(Table& table, Math /*math*/) {
    add_16_bit_kernels(table);
    // Turing has no tensor cores for bfloat16.
    table.add({{simt_tile({64, 64, 16}, {}, 2), {0.39, 0.36, 1700, 3500}}});
  }
};

}  // namespace tilegemm::detail
