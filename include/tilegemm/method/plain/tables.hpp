// The kernels that automatic choice picks from. Each costs compile time in every automatic call.
#pragma once

#include <initializer_list>

#include "tilegemm/method/split_half/guard.hpp"
#include "tilegemm/plan/request.hpp"

namespace tilegemm::detail {

struct Entry {
  Policy policy = {};
  Timing timing = {};
  bool serves_masks = true;
};

struct Table {
  Entry entries[20] = {};
  int count = 0;

  constexpr void add(std::initializer_list<Entry> more) {
    for (const Entry& entry : more) entries[count++] = entry;
  }
};

inline constexpr bool dense_only = false;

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
        {recompute_policy, {1, 0.61, 1400, 3400}},
    });
  }
  if (math == Math::emulated) table.add({{wgmma_tile(128, 128, math), {0.85, 0.85, 3900, 7}}});
  table.add({
      {mma_tile({64, 64, 16}, 4), {0.97, 0.78, 1000, 3600}, dense_only},
      {mma_tile({128, 32, 32}, 2), {0.92, 0.68, 1100, 3300}, dense_only},
      {mma_tile({64, 32, 32}, 3), {0.93, 0.67, 1100, 3300}, dense_only},
      {mma_tile({32, 64, 32}, 3), {0.91, 0.67, 960, 3200}, dense_only},
      {mma_tile({32, 32, 32}, 3), {0.83, 0.44, 740, 2800}},
      {mma_tile({64, 8, 64}, 4), {0.58, 0.32, 1800, 3100}, dense_only},
      {mma_tile({16, 64, 32}, 4), {0.73, 0.39, 930, 3000}, dense_only},
      {mma_tile({16, 16, 16}, 1, {8, 4}), {0.38, 0.031, 140, 2100}, dense_only},
      {small_k_tile(512, 32), {1, 0.49, 10, 1900}, dense_only},
      {small_k_tile(128, 32), {1, 0.46, 30, 2500}, dense_only},
      {small_k_tile(256, 64), {1, 0.77, 42, 4000}, dense_only},
      {simt_tile({64, 128, 16}, {8, 16}, 3), {0.79, 0.66, 2600, 8000}},
  });
}

constexpr void add_double_kernels(Table& table) {
  table.add({
      {mma_tile({128, 128, 16}, 4), {1, 1, 13000, 13000}},
      {mma_tile({64, 64, 16}, 3), {0.79, 0.59, 2200, 4100}},
      {mma_tile({32, 32, 16}, 4), {0.56, 0.33, 1000, 3000}},
      {mma_tile({64, 8, 32}, 4), {0.31, 0.29, 1300, 3700}, dense_only},
      {mma_tile({16, 64, 16}, 4), {0.42, 0.33, 780, 3400}, dense_only},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.29, 0.027, 240, 2700}, dense_only},
      {small_k_tile(256, 32), {1, 0.42, 430, 3200}, dense_only},
      {simt_tile({64, 64, 8}, {}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_16_bit_kernels(Table& table, Element in) {
  table.add({
      {wgmma_tile(128, 256), {1, 1, 2400, 3100}},
      {wgmma_tile(128, 192), {1, 1, 3100, 1100}},
      {wgmma_tile(128, 128), {0.98, 0.98, 1600, 1900}},
      {wgmma_tile(128, 64), {0.62, 0.62, 780, 2500}, dense_only},
      {wgmma_tile(64, 128), {0.84, 0.84, 1700, 1500}, dense_only},
      {wgmma_tile(64, 64, Math::native, 12), {0.87, 0.87, 990, 2200}, dense_only},
      {wgmma_tile(64, 64, Math::native, 5), {0.33, 0.33, 600, 2100}},
      {mma_tile({128, 128, 32}, 3), {0.67, 0.33, 2500, 5600}},
      {mma_tile({64, 128, 32}, 4), {0.49, 0.34, 1300, 5400}, dense_only},
      {mma_tile({64, 64, 32}, 4), {0.39, 0.19, 1100, 3600}},
      {mma_tile({32, 32, 64}, 3), {0.26, 0.079, 1000, 2800}},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.018, 0.005, 45, 2900}, dense_only},
      {small_k_tile(256, 32), {0.94, 0.25, 480, 5800}, dense_only},
  });
  // Turing has no tensor cores for bfloat16.
  if (in == Element::bf16) table.add({{simt_tile({64, 64, 16}, {}, 2), {0.39, 0.36, 1700, 3500}}});
}

constexpr Table tuned_table(Element in, Math math) {
  Table table;
  if (in == Element::f32) {
    add_float_kernels(table, math);
  } else if (in == Element::f64) {
    add_double_kernels(table);
  } else {
    add_16_bit_kernels(table, in);
  }
  return table;
}

}  // namespace tilegemm::detail
