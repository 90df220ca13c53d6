// The kernels that automatic choice picks from. Each costs compile time in every automatic call.
#pragma once

#include <initializer_list>

#include "tilegemm/dispatch/request.hpp"
#include "tilegemm/kernel/emulation.hpp"

namespace tilegemm::detail {

struct Entry {
  Policy policy = {};
  Pace pace = {};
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
        {wgmma_tile(128, 256, math), {1, 1, 6300, 220}},
        {wgmma_tile(64, 128, math), {0.67, 0.67, 1600, 1700}},
        {mma_tile({128, 128, 16}, 3, {}, math), {0.68, 0.38, 4000, 5800}},
    });
  } else {
    table.add({
        {recompute_policy, {1, 0.76, 4100, 4500}},
        {mma_tile({64, 64, 32}, 3), {0.87, 0.77, 1800, 3700}},
    });
  }
  if (math == Math::emulated) table.add({{wgmma_tile(128, 128, math), {0.84, 0.84, 3800, 45}}});
  table.add({
      {mma_tile({32, 32, 32}, 4), {0.75, 0.35, 1000, 2700}},
      {mma_tile({128, 32, 32}, 2), {0.96, 0.6, 1500, 2900}, dense_only},
      {mma_tile({64, 8, 64}, 4), {0.49, 0.26, 2100, 2900}, dense_only},
      {mma_tile({16, 64, 32}, 4), {0.67, 0.39, 1000, 3300}, dense_only},
      {mma_tile({16, 16, 16}, 1, {8, 4}), {0.43, 0.033, 180, 2100}, dense_only},
      {small_k_tile(512, 32), {1, 0.43, 28, 2900}, dense_only},
      {small_k_tile(256, 64), {1, 0.68, 63, 3000}, dense_only},
      {simt_tile({64, 128, 16}, {8, 16}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_double_kernels(Table& table) {
  table.add({
      {mma_tile({128, 128, 16}, 4), {1, 1, 13000, 13000}},
      {mma_tile({64, 64, 16}, 3), {0.94, 0.59, 2400, 3300}},
      {mma_tile({32, 32, 16}, 4), {0.59, 0.31, 1000, 2900}},
      {mma_tile({64, 8, 32}, 4), {0.41, 0.25, 1600, 3100}, dense_only},
      {mma_tile({16, 64, 16}, 4), {0.52, 0.3, 880, 3100}, dense_only},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.36, 0.026, 260, 2300}, dense_only},
      {small_k_tile(256, 32), {0.41, 0.41, 860, 4300}, dense_only},
      {simt_tile({64, 64, 8}, {}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_16_bit_kernels(Table& table, Element in) {
  table.add({
      {wgmma_tile(128, 256), {0.97, 0.97, 1600, 3400}},
      {wgmma_tile(128, 192), {1, 1, 4000, 1600}},
      {wgmma_tile(128, 128), {0.89, 0.89, 1500, 2400}},
      {wgmma_tile(128, 64), {0.65, 0.65, 680, 2900}, dense_only},
      {wgmma_tile(64, 128), {0.81, 0.81, 1400, 2100}, dense_only},
      {wgmma_tile(64, 64, Math::native, 12), {0.57, 0.57, 790, 2600}, dense_only},
      {wgmma_tile(64, 64, Math::native, 5), {0.52, 0.32, 490, 2400}},
      {mma_tile({128, 128, 32}, 3), {0.63, 0.3, 3000, 5500}},
      {mma_tile({64, 64, 32}, 4), {0.35, 0.2, 1400, 3800}},
      {mma_tile({16, 32, 64}, 4), {0.12, 0.039, 1400, 3200}},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.041, 0.004, 94, 2800}, dense_only},
      {small_k_tile(256, 32), {0.43, 0.33, 970, 4600}, dense_only},
  });
  // Turing has no tensor cores for bfloat16.
  if (in == Element::bf16) table.add({{simt_tile({64, 64, 16}, {}, 2), {0.4, 0.3, 1500, 6000}}});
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
