// From a piece of a product to the parts of its kernels' parameters.
#pragma once

#include "tilegemm/engine/sink_params.hpp"
#include "tilegemm/tile/block_numbers.hpp"
#include "tilegemm/tile/repair.cuh"

namespace tilegemm::detail {

// Adds the scheduler's parameters. A lean kernel has no scheduler.
TILEGEMM_OUTLINE inline void add_scheduler(Params& params, const Piece& piece) {
  if (piece.candidate.policy.lean) return;
  const Schedule& schedule = piece.schedule;
  if (piece.product.cut == Cut::none) return params.add(schedule);
  params.add(GroupScheduler<Cut::m>{piece.groups, piece.window, schedule.tile(), schedule.panel(),
                                    piece.decision.request.shape.k, schedule.workers(), piece.queue});
}

// A lean kernel has a cluster for each tile: so many along x and y, and the batches along z. That takes several
// launches if the grid would be too large, and under max_sms one for each wave.
TILEGEMM_OUTLINE inline void for_each_lean_grid(
    const Piece& piece, Grid grid, Cell tiles,
    FunctionRef<void(const Grid& part, Cell first, int first_batch)> launch) {
  const int workers = piece.schedule.workers();
  const int most_x = min(min(tiles.row, workers), max_blocks / grid.cluster);
  const int most_y = min(min(tiles.col, workers / most_x), max_grid_side);
  const int most_z = min(workers / most_x / most_y, max_grid_side);
  for (int64_t z = 0; z < piece.batches.count; z += most_z) {
    for (int y = 0; y < tiles.col; y += most_y) {
      for (int x = 0; x < tiles.row; x += most_x) {
        grid.blocks = min(tiles.row - x, most_x) * grid.cluster;
        grid.y = min(tiles.col - y, most_y);
        grid.z = static_cast<int>(min<int64_t>(piece.batches.count - z, most_z));
        launch(grid, {x, y}, static_cast<int>(z));
      }
    }
  }
}

// Kernels count lines from the matrix's first, whichever the piece begins with.
TILEGEMM_OUTLINE inline ErasedView from_first_line(const PieceInput& input) {
  ErasedView view = input.readable();
  view.start_at_row(-int64_t{input.first_line});
  return view;
}

inline DeviceMatrix<const char> operand_of(const PieceInput& input) {
  return device_matrix<const char>(from_first_line(input));
}

// The index through which the kernel reads an input. A copy is in order already, and has none.
inline IndexedSide side_of(const PieceInput& input) { return from_first_line(input).geometry.side; }

inline Entries<char, Major::k> entries_of(const PieceInput& input, bool interleaves) {
  return {operand_of(input), interleaves ? 1 : 0, input.gap};
}

// Adds a BlockScales. `reversed` is for a kernel that gets an interleaved input's odd lines first.
TILEGEMM_OUTLINE inline void add_block_scales(Params& params, const Format& format, const ErasedScales& erased,
                                              Range batches, bool reversed = false) {
  const int halves = format.interleaves ? 2 : 1;
  const auto add_numbers = [&](const ErasedView* views, bool exist) {
    if (!exist) return params.add(BlockNumbers<char>{});
    for (int i = 0; i < halves; ++i) {
      ErasedView view = views[reversed ? halves - 1 - i : i];
      view.keep_batches(batches);
      const int64_t ld = view.geometry.ld;
      const bool along_k = view.major() == Major::k;
      params.add(BlockNumbers<char>{device_matrix<char>(view), along_k ? ld : 1, along_k ? 1 : ld});
    }
  };
  add_numbers(erased.scales, format.has_scales());
  add_numbers(erased.zeros, format.has_zeros);
}

// What follows the scheduler in a GlobalParams of plain operands.
TILEGEMM_OUTLINE inline void add_global_operands(Params& params, const Piece& piece) {
  const Signature& signature = piece.candidate.spec.signature;
  params.add(operand_of(piece.a));
  if (signature.gathers_a) params.add(side_of(piece.a), int64_t{0});
  params.add(operand_of(piece.b));
  if (signature.gathers_b) params.add(side_of(piece.b), int64_t{0});
  if (signature.interleaved) params.add(piece.b.gap);
  params.add(cluster_depth(piece.candidate.policy));
  piece.add_sink(params, piece);
}

// Launches a lean kernel whose parameters are its first tile's corner and batch, the operands and the sink.
TILEGEMM_OUTLINE inline void launch_lean_on_global_operands(const Piece& piece, Device& device, bool x_goes_across) {
  const Window& window = piece.window;
  const Policy::Block& tile = piece.candidate.policy.block;
  const auto turned = [&](Cell cell) { return x_goes_across ? Cell{cell.col, cell.row} : cell; };
  const auto launch_part = [&](const Grid& grid, Cell first, int batch) {
    first = turned(first);
    Params params(Cell{window.rows.first + first.row * tile.m, window.cols.first + first.col * tile.n}, batch,
                  operand_of(piece.a), operand_of(piece.b));
    piece.add_sink(params, piece);
    device.launch(piece.candidate.spec, grid, params);
  };
  for_each_lean_grid(piece, piece.product_grid(),
                     turned({ceil_div(window.rows.count, tile.m), ceil_div(window.cols.count, tile.n)}), launch_part);
}

// The base of an engine whose kernel takes a GlobalParams.
struct ScheduledEngine {
  TILEGEMM_OUTLINE static void launch(const Piece& piece, Device& device) {
    Params params;
    add_scheduler(params, piece);
    add_global_operands(params, piece);
    device.launch(piece.candidate.spec, piece.product_grid(), params);
  }
};

}  // namespace tilegemm::detail
