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

// A tile for inputs whose rows are not aligned.
constexpr Policy singly_loaded_tile(Policy::Block block, int stages) {
  return {.engine = Engine::mma, .block = block, .vector = 1, .stages = stages};
}

constexpr Policy wgmma_tile(int m, int n, Math math = Math::native, int stages = 0) {
  return {.engine = Engine::wgmma, .math = math, .block = {m, n}, .stages = stages};
}

// A tile for few rows. Short steps are limited by their instructions, so these are twice as deep.
constexpr Policy low_wgmma_tile(int stages) {
  return {.engine = Engine::wgmma, .block = {64, 128, 128}, .stages = stages};
}

constexpr Policy lean_tile(int m, int n, int k = 0, Math math = Math::native) {
  return {.engine = Engine::wgmma, .math = math, .block = {m, n, k}, .lean = true};
}

constexpr Policy small_k_tile(int m, int k) { return {.engine = Engine::small_k, .block = {m, 0, k}}; }

constexpr Policy panel_tile(int k) { return {.engine = Engine::panel, .block = {0, 0, k}}; }

inline constexpr Policy lean_panel_tile{.engine = Engine::panel, .lean = true};
inline constexpr Policy gemv_tile{.engine = Engine::gemv};
inline constexpr Policy lean_gemv_tile{.engine = Engine::gemv, .lean = true};

// clang-format off
constexpr void add_float_kernels(Table& table, Math math) {
  if (math == Math::tf32) {
    table.add({wgmma_tile(128, 256, math), wgmma_tile(64, 128, math), mma_tile({128, 128, 16}, 3, {}, math)});
  } else {
    table.add({mma_tile({64, 64, 32}, 3)});
    table.add_masked({mma_tile({64, 128, 32}, 3)});
  }
  table.add({mma_tile({32, 32, 32}, 3), simt_tile({64, 128, 16}, {8, 16}, 3)});
  table.add_fitting({mma_tile({64, 64, 16}, 4), mma_tile({128, 32, 32}, 2), mma_tile({64, 32, 32}, 3),
                     mma_tile({32, 64, 32}, 3), mma_tile({64, 8, 64}, 4)});
  table.add_dense({mma_tile({16, 64, 32}, 4)});
  table.add_fitting({mma_tile({16, 16, 16}, 1, {8, 4}), small_k_tile(512, 32), small_k_tile(128, 16),
                     small_k_tile(256, 64), panel_tile(8), panel_tile(32), gemv_tile});
  table.add_if_complete({singly_loaded_tile({64, 64, 16}, 4), singly_loaded_tile({64, 32, 32}, 3),
                         singly_loaded_tile({32, 32, 32}, 3)});
}

constexpr void add_double_kernels(Table& table) {
  table.add({mma_tile({128, 64, 16}, 4), mma_tile({64, 64, 16}, 3), mma_tile({32, 32, 16}, 4),
             simt_tile({64, 64, 8}, {}, 3)});
  table.add_fitting({mma_tile({64, 32, 16}, 4), mma_tile({32, 64, 16}, 4), mma_tile({64, 8, 32}, 4)});
  table.add_dense({mma_tile({16, 64, 16}, 4)});
  table.add_fitting({mma_tile({16, 16, 16}, 2, {8, 4}), small_k_tile(256, 32), panel_tile(8), panel_tile(32), gemv_tile});
  table.add_if_complete({singly_loaded_tile({128, 64, 16}, 4), singly_loaded_tile({64, 64, 16}, 3),
                         singly_loaded_tile({64, 32, 16}, 4), singly_loaded_tile({32, 32, 16}, 4)});
}

// Without masks a wgmma tile narrows to suit the product, and the two low ones are one kernel.
constexpr void add_16_bit_kernels(Table& table) {
  const bool is_short = table.relies_on_lean();
  if (table.is_simple) table.add({wgmma_tile(128, 256)}, {.narrows = false});
  if (!is_short) table.add({wgmma_tile(128, 256)});
  table.add({mma_tile({128, 128, 32}, 3)}, {.yields_to_hopper = is_short});
  table.add({mma_tile({64, 64, 32}, 4), mma_tile({32, 32, 64}, 3)});
  table.add_masked({wgmma_tile(128, 192), wgmma_tile(128, 128), wgmma_tile(64, 64, Math::native, 5)});
  table.add_lean({lean_tile(192, 192), lean_tile(128, 128), lean_tile(64, 64), lean_tile(64, 64, 128)},
                 {lean_tile(64, 256), lean_tile(128, 256), lean_tile(176, 192), lean_tile(240, 64), lean_tile(240, 128)});
  table.add_fitting({wgmma_tile(192, 192)});
  if (!is_short) table.add_fitting({wgmma_tile(176, 192), mma_tile({64, 128, 32}, 4)});
  if (!is_short) table.add_dense({low_wgmma_tile(4)});
  table.add_dense({low_wgmma_tile(2)});
  table.add_fitting({mma_tile({16, 16, 16}, 2, {8, 4}), small_k_tile(256, 32), gemv_tile});
  if (table.has_heavy_epilogue) table.add_dense({{.engine = Engine::wgmma, .ping_pong = true}});
}

// A step loads as many bytes in either precision.
constexpr void add_complex_kernels(Table& table, int k) {
  table.add({mma_tile({64, 64, k}, 4), mma_tile({32, 32, k}, 4), simt_tile({4 * k, 64, 8}, {}, 2)});
  table.add_fitting({mma_tile({64, 8, 2 * k}, 4), mma_tile({16, 16, 8}, 2, {8, 4}), panel_tile(8), gemv_tile});
  table.add_dense({mma_tile({16, 64, k}, 4)});
  table.add_if_complete({mma_tile({64, 32, 2 * k}, 4, {32, 8})});
  table.add_lean({lean_panel_tile}, {});
}
// clang-format on

constexpr void add_plain_entries(Table& table, ElementType in, Math math) {
  if (is_complex(in)) add_complex_kernels(table, 128 / element_bytes(in));
  if (in == ElementType::f32) add_float_kernels(table, math);
  if (in == ElementType::f64) add_double_kernels(table);
  if (is_16_bit(in)) add_16_bit_kernels(table);
  table.add_lean({{.engine = Engine::simt, .lean = true}}, {});
  if (in == ElementType::f32 || in == ElementType::f64) table.add_lean({}, {lean_panel_tile});
  // A 16-bit table is the slowest to compile.
  is_16_bit(in) ? table.add_lean({}, {lean_gemv_tile}) : table.add_lean({lean_gemv_tile}, {});
  // Turing has no tensor cores for bfloat16.
  if (in == ElementType::bf16) table.add({simt_tile({64, 64, 16}, {}, 2)}, {.yields_to_hopper = true});
}

}  // namespace tilegemm::detail
