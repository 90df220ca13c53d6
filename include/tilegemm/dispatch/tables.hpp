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
        {wgmma_tile(128, 256, math), {0.95, 0.95, 3000, 4000}},
        {wgmma_tile(64, 128, math), {0.7, 0.7, 800, 3000}},
        {mma_tile({128, 128, 16}, 3, {}, math), {0.6, 0.5, 2000, 5000}},
    });
  } else {
    table.add({
        {recompute_policy, {0.93, 0.8, 1000, 5000}},
        {mma_tile({64, 64, 32}, 3), {0.9, 0.7, 600, 4000}},
    });
  }
  if (math == Math::emulated) table.add({{wgmma_tile(128, 128, math), {0.95, 0.95, 2500, 4000}}});
  table.add({
      {mma_tile({32, 32, 32}, 4), {0.6, 0.4, 300, 3000}},
      {mma_tile({128, 32, 32}, 2), {0.8, 0.5, 600, 3000}, dense_only},
      {mma_tile({64, 8, 64}, 4), {0.3, 0.15, 300, 3000}, dense_only},
      {mma_tile({16, 64, 32}, 4), {0.5, 0.3, 300, 3000}, dense_only},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.4, 0.1, 200, 3000}, dense_only},
      {small_k_tile(512, 32), {0.8, 0.5, 500, 4000}, dense_only},
      {small_k_tile(256, 64), {0.8, 0.5, 500, 4000}, dense_only},
      {simt_tile({64, 128, 16}, {8, 16}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_double_kernels(Table& table) {
  table.add({
      {mma_tile({128, 128, 16}, 4), {0.93, 0.93, 5000, 8000}},
      {mma_tile({64, 64, 16}, 3), {0.85, 0.7, 800, 4000}},
      {mma_tile({32, 32, 16}, 4), {0.6, 0.4, 300, 3000}},
      {mma_tile({64, 8, 32}, 4), {0.15, 0.1, 300, 3000}, dense_only},
      {mma_tile({16, 64, 16}, 4), {0.3, 0.2, 300, 3000}, dense_only},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.3, 0.1, 200, 3000}, dense_only},
      {small_k_tile(256, 32), {0.7, 0.5, 500, 4000}, dense_only},
      {simt_tile({64, 64, 8}, {}, 3), {0.7, 0.5, 1500, 6000}},
  });
}

constexpr void add_16_bit_kernels(Table& table, Element in) {
  table.add({
      {wgmma_tile(128, 256), {0.95, 0.95, 1000, 4000}},
      {wgmma_tile(128, 192), {0.93, 0.93, 900, 3800}, dense_only},
      {wgmma_tile(128, 128), {0.92, 0.92, 600, 3500}},
      {wgmma_tile(128, 64), {0.7, 0.7, 500, 3000}, dense_only},
      {wgmma_tile(64, 128), {0.7, 0.7, 600, 3000}, dense_only},
      {wgmma_tile(64, 64, Math::native, 5), {0.6, 0.5, 400, 2800}},
      {mma_tile({128, 128, 32}, 3), {0.7, 0.5, 2000, 6000}},
      {mma_tile({64, 64, 32}, 4), {0.5, 0.25, 600, 3500}},
      {mma_tile({16, 32, 64}, 4), {0.2, 0.1, 300, 2800}},
      {mma_tile({16, 16, 16}, 2, {8, 4}), {0.08, 0.016, 200, 3000}, dense_only},
      {small_k_tile(256, 32), {0.5, 0.3, 500, 4000}, dense_only},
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
