// The gemv engine: a matrix times a vector, or a few.
#pragma once

#include "tilegemm/engine/gemv.cuh"
#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/lean_gemv.cuh"
#include "tilegemm/engine/policy_rules.hpp"
#include "tilegemm/plan/candidate.hpp"
#include "tilegemm/tile/product_facts.hpp"

namespace tilegemm::detail {

class GemvEngine : public ScheduledEngine {
 public:
  static constexpr void fill_defaults(Policy& p, ElementType in) {
    fill(p.block, {p.block.n > 1 ? 1 : 8, 1, 64});
    fill(p.threads.m, 1);
    fill(p.threads.n, gemv_threads);
    fill(p.vector, vector_bytes / element_bytes(in));
    fill(p.stages, 1);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    const int width = vector_bytes / element_bytes(s.a.element);
    TILEGEMM_RULES(check_streaming<Report>(p, s, 1));
    TILEGEMM_RULE(min(p.block.m, p.block.n) == 1 && 256 * width % (p.block.m * p.block.n) == 0 && p.vector == width,
                  "on gemv one of block.m and block.n must be 1, the other a power of two up to 256 * vector, and a "
                  "vector 16 bytes");
    TILEGEMM_RULE(!p.lean || p.block.m * p.block.n <= gemv_threads, "a lean gemv block has at most 256 entries");
    return {};
  }

  static constexpr KernelSpec kernel(const Policy& policy, Signature s, bool /*narrows*/) {
    if (!policy.lean) return product_kernel(Family::gemv, s);
    s.a_major = s.b_major = Major::k;
    return product_kernel(Family::lean_gemv, s);
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& policy) {
    const int sum_bytes = element_bytes(spec.signature.scalar());
    return {.needs = {75},
            .throughput = fma_throughput(spec.signature.a.element),
            .threads = gemv_threads,
            .shared_bytes = gemv_threads * policy.vector * sum_bytes,
            .blocks_per_sm = gemv_blocks_per_sm(sum_bytes),
            .splits_k = !policy.lean,
            .sums_in_clusters = !policy.lean,
            .loads_to_registers = true,
            .shapes = shapes};
  }

  TILEGEMM_OUTLINE static void launch(const Piece& piece, Device& device) {
    if (!piece.candidate.policy.lean) return ScheduledEngine::launch(piece, device);
    const Policy::Block& tile = piece.candidate.policy.block;
    const bool down = tile.n == 1;
    const int lines = tile.m * tile.n;
    const Range of_matrix = down ? piece.window.rows : piece.window.cols;
    const Range of_vectors = down ? piece.window.cols : piece.window.rows;
    const auto launch_part = [&](const Grid& grid, Cell first, int batch) {
      Params params(input_of(down ? piece.a : piece.b, of_matrix, first.row * lines),
                    input_of(down ? piece.b : piece.a, of_vectors, first.col), lines, batch, down);
      piece.add_sink(params, piece);
      device.launch(piece.candidate.spec, grid, params);
    };
    for_each_lean_grid(piece, piece.product_grid(), {ceil_div(of_matrix.count, lines), of_vectors.count}, launch_part);
  }

 private:
  static GemvInput<char> input_of(const PieceInput& input, Range lines, int skipped) {
    const DeviceMatrix<const char> memory = operand_of(input);
    const bool along_k = input.readable().major() == Major::k;
    return {memory, along_k ? memory.ld : 1, along_k ? 1 : memory.ld, lines.first + skipped, lines.first + lines.count};
  }

  // A few rows or columns run as so many vectors, which find the matrix in L2.
  static constexpr int max_vectors = 4;

  static int shapes(const Candidate& any, const Request& request, int /*multiprocessors*/, Candidate* shapes) {
    const Shape& shape = request.shape;
    // Under max_sms each wave of lean blocks would be a launch.
    if (any.policy.lean && request.max_sms > 0) return 0;
    const int width = any.policy.vector;
    const bool down = shape.n <= shape.m;
    const int lines = down ? shape.m : shape.n;
    const bool along_k = lines == 1 || (down ? request.a : request.b).major == Major::k;
    int count = 0;
    for (int tile = along_k ? 1 : (lines <= 2 * width ? width : 2 * width); min(shape.m, shape.n) <= max_vectors;
         tile *= 2) {
      shapes[count] = any;
      shapes[count++].policy.block = {down ? tile : 1, down ? 1 : tile, any.policy.block.k};
      if (tile >= min(lines, along_k ? 64 : any.policy.lean ? gemv_threads : gemv_threads * width)) break;
    }
    return count;
  }
};

}  // namespace tilegemm::detail
