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
        {wgmma_tile(128, 256, math), {1, 1, 4200, 1900}},
        {wgmma_tile(64, 128, math), {0.71, 0.69, 1300, 1700}},
        {mma_tile({128, 128, 16}, 3, {}, math), {0.71, 0.42, 3700, 5500}},
    });
  } else {
    table.add({
        {recompute_policy, {1, 0.77, 3700, 4300}},
        {mma_tile({64, 64, 32}, 3), {0.88, 0.79, 1300, 3400}},
    });
  }
  if (math == Math::emulated) table.add({{wgmma_tile(128, 128, math), {0.77, 1, 2100, 980}}});
  table.add({
      {mma_tile({32, 32, 32}, 4), {0.79, 0.32, 940, 2400}},
      {mma_tile({128, 32, 32}, 2), {0.92, 0.6, 1300, 2800}, dense_only},
      {mma_tile({64, 8, 64}, 4), {0.44, 0.25, 1600, 2600}, dense_only},
      {mma_tile({16, 64, 32}, 4), {0.64, 0.43, 1000, 3300}, dense_only},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.43, 0.032, 210, 1800}, dense_only},
      {small_k_tile(512, 32), {1, 0.42, 490, 3900}, dense_only},
      {small_k_tile(256, 64), {1, 0.72, 340, 2700}, dense_only},
      {simt_tile({64, 128, 16}, {8, 16}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_double_kernels(Table& table) {
  table.add({
      {mma_tile({128, 128, 16}, 4), {1, 1, 10000, 10000}},
      {mma_tile({64, 64, 16}, 3), {0.89, 0.61, 2600, 3700}},
      {mma_tile({32, 32, 16}, 4), {0.66, 0.31, 860, 2900}},
      {mma_tile({64, 8, 32}, 4), {0.32, 0.3, 1400, 3400}, dense_only},
      {mma_tile({16, 64, 16}, 4), {0.54, 0.34, 840, 3400}, dense_only},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.31, 0.031, 220, 2500}, dense_only},
      {small_k_tile(256, 32), {0.84, 0.58, 520, 3800}, dense_only},
      {simt_tile({64, 64, 8}, {}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_16_bit_kernels(Table& table, Element in) {
  table.add({
      {wgmma_tile(128, 256), {1, 1, 2100, 3600}},
      {wgmma_tile(128, 192), {0.98, 0.98, 2300, 2500}},
      {wgmma_tile(128, 128), {0.92, 0.91, 1400, 2600}},
      {wgmma_tile(128, 64), {0.88, 0.87, 880, 2800}, dense_only},
      {wgmma_tile(64, 128), {0.85, 0.84, 1400, 2200}, dense_only},
      {wgmma_tile(64, 64, Math::native, 12), {0.6, 0.6, 700, 2800}, dense_only},
      {wgmma_tile(64, 64, Math::native, 5), {0.47, 0.29, 750, 2300}},
      {mma_tile({128, 128, 32}, 3), {0.64, 0.6, 4200, 7800}},
      {mma_tile({64, 64, 32}, 4), {0.48, 0.19, 1500, 3900}},
      {mma_tile({16, 32, 64}, 4), {0.18, 0.048, 1200, 3500}},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.052, 0.004, 210, 2900}, dense_only},
      {small_k_tile(256, 32), {0.5, 0.18, 500, 6500}, dense_only},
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
