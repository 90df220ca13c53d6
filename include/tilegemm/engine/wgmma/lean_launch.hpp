// Launches the lean kernel. The host does all that is the same for every tile.
#pragma once

#include "tilegemm/engine/launch.hpp"
#include "tilegemm/engine/wgmma/lean_layout.hpp"
#include "tilegemm/epilogue/tma_sink.hpp"

namespace tilegemm::detail {

// Rows and columns are the instruction's, and each pair is for its A and its B.
class LeanLauncher {
 public:
  LeanLauncher(const Piece& piece, const WgmmaTileSpec& tile, const TmaSource& a, const TmaSource& b)
      : piece_(piece),
        request_(piece.decision.request),
        tile_(tile),
        policy_(tile.swapped ? transposed(piece.candidate.policy) : piece.candidate.policy),
        sources_{&a, &b},
        lines_{tile.swapped ? piece.window.cols : piece.window.rows,
               tile.swapped ? piece.window.rows : piece.window.cols},
        grid_(piece.product_grid()) {}

  // `add_product` adds the block product's own parameters.
  TILEGEMM_OUTLINE void enqueue(FunctionRef<void(Params&)> add_product, Device& device) {
    LeanOutput output{choose_exit(), width(), 0, 0, 0, Divisor(parts())};
    const int stages = lay_out_shared_memory(output);
    const int sharers = policy_.cluster.m * policy_.cluster.n;
    const Policy::Block whole = cluster_tile(policy_);
    const int clusters[] = {ceil_div(lines_[0].count, whole.m), ceil_div(lines_[1].count, whole.n)};
    // The side with fewer tiles goes first, so that a wave reads the other input once.
    const int x = clusters[0] <= clusters[1] ? 0 : 1;
    LeanLaunch launch{.stages = stages,
                      .plane_bytes = tile_.plane_bytes(width()),
                      .sharers = sharers,
                      .parts = parts(),
                      .is_a_along_x = x == 0,
                      .meets_at_start = sharers > 1 || (parts() > 1 && output.staging_at >= output.stages_end),
                      .lets_next_start = lets_next_start(),
                      .cluster_lines = {whole.m, whole.n},
                      .arriving_lines = {arriving_lines(0), arriving_lines(1)}};
    arch::TensorMap c_maps[2] = {};
    if (output.exit == LeanExit::boxes) map_output(c_maps, device);

    for_each_lean_grid(piece_, grid_, {clusters[x], clusters[1 - x]}, [&](const Grid& grid, Cell first, int batch) {
      if (x == 1) swap_values(first.row, first.col);
      launch.first_batch = batch;
      for (int rank = 0; rank < grid.cluster; ++rank)
        launch.shares[rank] = share_of(rank, {first.row * whole.m, first.col * whole.n});
      Params params(*sources_[0], *sources_[1], c_maps, launch);
      add_product(params);
      params.add(output, device_matrix<const char>(piece_.addend));
      piece_.add_sink(params, piece_);
      device.launch(piece_.candidate.spec, grid, params);
    });
  }

 private:
  // With fewer stages, loads would hold the main loop up for longer than a late fetch of C does the epilogue.
  static constexpr int least_stages = 4;

  [[nodiscard]] int width() const { return policy_.block.n; }
  [[nodiscard]] int parts() const { return cluster_depth(policy_); }
  [[nodiscard]] int steps() const { return ceil_div(request_.shape.k, policy_.block.k); }

  [[nodiscard]] LeanExit choose_exit() const {
    const MatrixFacts& c = request_.c;
    const ErasedView& addend = piece_.addend;
    const bool finds_addend = !piece_.product.has_addend || (addend.is_located() && facts_of(addend).aligned());
    if (!c.aligned() || c.indirect || request_.shape.n % patch_run != 0 || !finds_addend) return LeanExit::entries;
    if (parts() > 1) return LeanExit::patches;
    if (has_register_exit(tile_) && width() <= max_register_exit_cols) return LeanExit::registers;
    // The TMA's coordinates must not wrap.
    const bool maps = c.mappable && max(request_.shape.m, request_.shape.n) < 1 << 30;
    return maps && c.element_bytes == 2 && piece_.links.size() == 0 ? LeanExit::boxes : LeanExit::patches;
  }

  // What the epilogue keeps gets a place of its own where that fits, and else the stages'. Returns how many those are.
  int lay_out_shared_memory(LeanOutput& output) {
    // The blocks that the plan counts on must still fit a multiprocessor, but those of two such products are enough.
    const DeviceFacts& facts = piece_.decision.facts;
    const int resident = min(resident_tiles(piece_.candidate.kernel, request_, facts),
                             2 * ceil_div(grid_.blocks, facts.multiprocessors));
    const int room = min(facts.shared_bytes_per_sm / resident - 1024, facts.shared_bytes_per_block);

    const int staging = output.exit == LeanExit::registers ? 0
                        : output.exit == LeanExit::boxes
                            ? tile_.rows * round_up(width(), tile_.swapped ? 16 : box_side) * 2
                            : inbox_bytes_for_patches(tile_, width(), parts());
    const int matrices = output.exit == LeanExit::patches ? int{request_.reads_c} + int{piece_.product.has_addend} : 0;
    const int fetched = matrices * own_patches(tile_, width(), parts()) * 16 * patch_cols * request_.c.element_bytes;
    const int wanted_early = output.exit == LeanExit::boxes && request_.reads_c ? staging : fetched;

    const int stage = tile_.stage_bytes(width());
    int stages = clamp(ceil_div(steps(), parts()), 1, policy_.stages);
    if (const int fitting = (room - LeanLayout::stages_at - wanted_early) / stage; fitting >= least_stages)
      stages = min(stages, fitting);

    int end = output.stages_end = LeanLayout::stages_at + stages * stage;
    output.staging_at = end + staging + fetched <= room ? end : LeanLayout::stages_at;
    const int staging_end = output.staging_at + staging;
    end = max(end, staging_end);
    if (fetched > 0 && staging_end + fetched <= room) {
      output.fetched_at = end + fetched <= room ? end : staging_end;
      end = max(end, output.fetched_at + fetched);
    }
    grid_.shared_bytes = max(grid_.shared_bytes, end);
    return stages;
  }

  // The next kernel's blocks would take the multiprocessors that this one leaves idle, which lie close together. With
  // large inputs, sharing their paths to L2 costs more than the early start saves.
  [[nodiscard]] bool lets_next_start() const {
    const DeviceFacts& facts = piece_.decision.facts;
    const double bytes = (1.0 * lines_[0].count + lines_[1].count) * request_.shape.k * tile_.element_bytes;
    return 4 * bytes < facts.l2_bytes || int64_t{12} * grid_.blocks > 11 * int64_t{facts.multiprocessors};
  }

  [[nodiscard]] int arriving_lines(int side) const {
    if ((side == 0 ? tile_.a_major : tile_.b_major) == Major::mn)
      return round_up(min(side == 0 ? tile_.rows : width(), lines_[side].count), box_side);
    return (side == 0 ? policy_.cluster.n : policy_.cluster.m) * sources_[side]->box_rows;
  }

  void map_output(arch::TensorMap (&maps)[2], Device& device) const {
    device.encode(maps[0], tensor_layout(piece_.c, {1, tile_.swapped ? width() : output_box_rows}));
    maps[1] = maps[0];
    if (const int last = width() % box_side; last > 0 && !tile_.swapped)
      device.encode(maps[1], tensor_layout(piece_.c, {1, output_box_rows, false, last * piece_.c.element_bytes}));
  }

  // Ranks go down a cluster's tile, then across it, and then along k. The launch begins at `origin` in the window.
  [[nodiscard]] LeanShare share_of(int rank, Cell origin) const {
    const Policy::Grid cluster = policy_.cluster;
    const int down = rank % cluster.m;
    const int across = rank / cluster.m % cluster.n;
    const int part = rank / cluster.m / cluster.n;
    Work work{.steps = steps()};
    work.keep_part(part, parts());
    const auto bits = [](int first, int count, int spacing) {
      unsigned all = 0;
      for (int i = 0; count > 1 && i < count; ++i) all |= 1U << (first + i * spacing);
      return static_cast<std::uint16_t>(all);
    };
    return {{static_cast<uint32_t>(lines_[0].first + origin.row) + down * tile_.rows,
             static_cast<uint32_t>(lines_[1].first + origin.col) + across * width()},
            work.first_step,
            work.steps,
            {static_cast<std::int16_t>(across * sources_[0]->box_rows),
             static_cast<std::int16_t>(down * sources_[1]->box_rows)},
            {bits(rank - across * cluster.m, cluster.n, cluster.m), bits(rank - down, cluster.m, 1)},
            part};
  }

  const Piece& piece_;
  const Request& request_;
  const WgmmaTileSpec& tile_;
  Policy policy_;
  const TmaSource* sources_[2];
  Range lines_[2];
  Grid grid_;
};

}  // namespace tilegemm::detail
