// Launches the steps of a solve with a single right-hand side.
#pragma once

#include "tilegemm/algorithm/leaf.hpp"
#include "tilegemm/algorithm/vector_solve.cuh"

namespace tilegemm::detail {

constexpr int vector_solve_shared_bytes(ElementType element, int warps) {
  return (2 * warps * warp_size + warp_squares_above(warps, warps) * warp_square_entries) * element_bytes(element);
}

TILEGEMM_OUTLINE inline void enqueue_vector_solve(ElementType element, const ErasedView& a, const ErasedView& b,
                                                  Complex<double> alpha, const DeviceFacts& facts, Device& device) {
  int warps = max_vector_solve_warps;
  while (vector_solve_shared_bytes(element, warps) > facts.shared_bytes_per_block) --warps;
  const int step = warps * warp_size;
  const bool is_upper = a.structure == Structure::upper;
  for (int64_t row = 0; row < a.geometry.rows && device.status().ok(); row += step) {
    Params params(walked(a, is_upper, is_upper), walked(b, is_upper, false), static_cast<int>(row));
    // The first step meets only its own rows, and the second all the rest.
    params.add_scalar(element, row <= step ? alpha : 1);
    const auto blocks = static_cast<int>(row == 0 ? 1 : ceil_div<int64_t>(a.geometry.rows - row, step));
    device.launch(element_kernel(Family::vector_solve, element),
                  {blocks, step, true, vector_solve_shared_bytes(element, warps)}, params);
  }
}

}  // namespace tilegemm::detail
