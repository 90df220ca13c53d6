// Launches the leaf kernel.
#pragma once

#include "tilegemm/algorithm/tiny_leaf.cuh"
#include "tilegemm/plan/device.hpp"
#include "tilegemm/runtime/check_triangular.hpp"

namespace tilegemm::detail {

constexpr KernelSpec leaf_kernel(Family family, ElementType element, InPlace operation) {
  return element_kernel(family, element, operation == InPlace::solve ? 1 : 0);
}

constexpr int leaf_shared_bytes(ElementType element, int bands) {
  const int band_bytes = element == ElementType::f32   ? bytes_of<Band<float>>
                         : element == ElementType::f64 ? bytes_of<Band<double>>
                         : element == ElementType::c32 ? bytes_of<Band<Complex<float>>>
                                                       : bytes_of<Band<Complex<double>>>;
  return squares_above(bands) * band_rows * band_rows * element_bytes(element) + bands * band_bytes;
}

// Two blocks are to fit on a multiprocessor, or one if that has little shared memory.
inline int max_leaf_order(ElementType element, const DeviceFacts& facts) {
  int bands = max_leaf_bands;
  while (leaf_shared_bytes(element, bands) > min(facts.shared_bytes_per_block, 113 * 1024)) bands /= 2;
  return bands * band_rows;
}

inline Walked<char> walked(const ErasedView& view, bool rows_backwards, bool cols_backwards) {
  const Geometry& g = view.geometry;
  const bool is_row_major = view.layout == Layout::row_major;
  const int64_t down = is_row_major ? g.ld : 1;
  const int64_t across = is_row_major ? 1 : g.ld;
  return {device_matrix<char>(view), is_row_major,
          (rows_backwards ? (g.rows - 1) * down : 0) + (cols_backwards ? (g.cols - 1) * across : 0),
          rows_backwards ? -down : down, cols_backwards ? -across : across};
}

inline Grid tiny_leaf_grid(const ErasedView& b, SmLimit limit) {
  return limit.grid_for(ceil_div<int64_t>(b.geometry.cols * b.geometry.batch_count, tiny_leaf_threads),
                        tiny_leaf_threads, static_cast<int>(b.geometry.rows) * tiny_leaf_threads * b.element_bytes);
}

inline Grid leaf_grid(ElementType element, const ErasedView& b, SmLimit limit, const DeviceFacts& facts) {
  const auto bands = static_cast<int>(ceil_div<int64_t>(b.geometry.rows, band_rows));
  const int shared_bytes = leaf_shared_bytes(element, bands);
  const int sms = facts.multiprocessors;
  const int resident = clamp(facts.shared_bytes_per_sm / (shared_bytes + 1024), 1,
                             leaf_blocks_per_sm(b.element_bytes) * max_leaf_bands / bands);
  const int64_t tiles = ceil_div<int64_t>(b.geometry.cols, band_cols) * b.geometry.batch_count;
  const int64_t share = ceil_div<int64_t>(tiles, limit.max_sms > 0 ? limit.max_sms : resident * sms);
  Grid grid = limit.grid_for(ceil_div(tiles, share), bands * warp_size, shared_bytes);
  // Blocks that start early crowd onto the first free multiprocessors, unless shared memory keeps them apart.
  if (const int each = ceil_div(grid.blocks, sms); each < resident)
    grid.shared_bytes = clamp(facts.shared_bytes_per_sm / (each + 1) - 768, shared_bytes, facts.shared_bytes_per_block);
  return grid;
}

TILEGEMM_OUTLINE inline void enqueue_leaf(ElementType element, InPlace operation, const ErasedView& a,
                                          const ErasedView& b, Complex<double> alpha, bool follows_leaf, SmLimit limit,
                                          const DeviceFacts& facts, Device& device) {
  const bool is_upper = a.structure == Structure::upper;
  Params params(walked(a, is_upper, is_upper), walked(b, is_upper, false), static_cast<int>(b.geometry.batch_count),
                follows_leaf);
  params.add_scalar(element, alpha);
  if (a.geometry.rows <= max_tiny_order) {
    device.launch(leaf_kernel(Family::tiny_leaf, element, operation), tiny_leaf_grid(b, limit), params);
  } else {
    device.launch(leaf_kernel(Family::leaf, element, operation), leaf_grid(element, b, limit, facts), params);
  }
}

}  // namespace tilegemm::detail
