// The order of a grouped product's tiles. Only the device knows the groups, so a small kernel first writes a table.
#pragma once

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/signature.hpp"
#include "tilegemm/schedule/schedule.hpp"
#include "tilegemm/schedule/tile_queue.cuh"

namespace tilegemm::detail {

// Where the groups of one piece of a product lie within its window.
struct GroupTable {
  int* starts = nullptr;  // where each group starts, and then the end of the last; never decreasing
  // If the groups cut C: the bands of tiles before each, and then in all. If they cut k: those that are split, the
  // others from the longest down, and then how many are split.
  int* order = nullptr;
  int* slices = nullptr;  // if they cut k: those of split groups before each, and then in all
  int count = 0;

  static constexpr int64_t bytes_per_group = 3 * sizeof(int);

  static GroupTable at(char* memory, int count) {
    auto* const words = reinterpret_cast<int*>(memory);
    return {words, words + count + 1, words + 2 * (count + int64_t{1}), count};
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Range of(int group) const {
    return {starts[group], starts[group + 1] - starts[group]};
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Range of_all() const { return {starts[0], starts[count] - starts[0]}; }
};

// Tiles begin where their group does, and a group's tiles go together, since they share its batch of the other input.
template <Cut Side>
struct GroupScheduler {
  static constexpr bool masked = false;

  GroupTable table;
  Window window;
  Policy::Block block;
  int panel;
  int k;
  int worker_count;
  TileQueue* queue = nullptr;  // if a persistent kernel is to ask that for its positions

  [[nodiscard]] TILEGEMM_DEVICE int workers() const { return worker_count; }
  [[nodiscard]] TILEGEMM_DEVICE const Policy::Block& tile() const { return block; }
  static TILEGEMM_DEVICE bool covers_c() { return false; }

  template <class Team>
  [[nodiscard]] TILEGEMM_DEVICE Work next(int worker, int64_t round, char* /*shared*/) const {
    arch::wait_for_previous_kernel();
    // Tiles along k come longest first, and every other round is dealt backwards to even them out.
    const bool backward = Side == Cut::k && round % 2 == 1;
    return at(round * worker_count + (backward ? worker_count - 1 - worker : worker));
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Work at(int64_t position) const {
    if constexpr (Side == Cut::k) {
      return along_k_at(position);
    } else {
      return along_c_at(position);
    }
  }

  [[nodiscard]] TILEGEMM_DEVICE int64_t split_tiles() const { return split_groups() * tiles_in(window); }
  [[nodiscard]] TILEGEMM_DEVICE int64_t slice_spacing() const { return tiles_in(window); }

  [[nodiscard]] TILEGEMM_DEVICE int slices() const {
    const int groups = split_groups();
    return groups == 0 ? 0 : table.slices[table.count] / groups;
  }

  [[nodiscard]] TILEGEMM_DEVICE SplitTile split_tile(int64_t index) const {
    const int rank = small_quotient(index, tiles_in(window));
    const int group = table.order[rank];
    index -= rank * tiles_in(window);
    const Range own = slices_of(group);
    return {tile_of(group, window, index, 0), own.first * tiles_in(window) + index, own.count};
  }

  // Where C ends for a work. Its own end is `whole`.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Cell end_for(const Work& work, Cell whole) const {
    if constexpr (cuts_c(Side)) (Side == Cut::m ? whole.row : whole.col) = table.starts[work.batch + 1];
    return whole;
  }

  // The values of k that a work's steps count from, and end with.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Range terms_for(const Work& work) const { return table.of(work.batch); }

 private:
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t tiles_in(const Window& part) const {
    return int64_t{ceil_div(part.rows.count, block.m)} * ceil_div(part.cols.count, block.n);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Work tile_of(int group, const Window& part, int64_t index, int terms) const {
    const int across = ceil_div(part.cols.count, block.n);
    const Cell cell = rectangle_by_panels(index, ceil_div(part.rows.count, block.m), across, min(panel, across));
    return {.row = part.rows.first + int64_t{cell.row} * block.m,
            .col = part.cols.first + int64_t{cell.col} * block.n,
            .batch = group,
            .steps = ceil_div(terms, block.k),
            .exists = true};
  }

  [[nodiscard]] TILEGEMM_DEVICE int split_groups() const {
    arch::wait_for_previous_kernel();
    return table.order[table.count];
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Range slices_of(int group) const {
    return {table.slices[group], table.slices[group + 1] - table.slices[group]};
  }

  // First come the slices of the groups that are split, and then the other groups.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Work along_k_at(int64_t position) const {
    const int64_t tiles = tiles_in(window);
    const int all_slices = table.slices[table.count];
    const int split = table.order[table.count];
    if (position >= tiles * (int64_t{all_slices} + table.count - split)) return {.steps = Work::no_more};
    const int turn = small_quotient(position, tiles);
    const int group = turn < all_slices ? last_not_after(
                                              turn, table.count, [&](int i) { return table.slices[i]; })
                                        : table.order[turn - all_slices + split];
    Work work = tile_of(group, window, position - turn * tiles, table.of(group).count);
    if (turn < all_slices) {
      work.keep_part(turn - slices_of(group).first, slices_of(group).count);
      work.slice = static_cast<int>(position);
    }
    return work;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Work along_c_at(int64_t position) const {
    const int64_t per_band =
        Side == Cut::m ? ceil_div(window.cols.count, block.n) : ceil_div(window.rows.count, block.m);
    if (position >= per_band * table.order[table.count]) return {.steps = Work::no_more};
    const int group = last_not_after(position, table.count, [&](int i) { return per_band * table.order[i]; });
    Window own = window;
    (Side == Cut::m ? own.rows : own.cols) = table.of(group);
    return tile_of(group, own, position - per_band * table.order[group], k);
  }
};

template <class Scheduler>
inline constexpr Cut cut_by = Cut::none;

template <Cut Side>
inline constexpr Cut cut_by<GroupScheduler<Side>> = Side;

template <Signature S>
using SchedulerOf = std::conditional_t<S.cut == Cut::none, TileScheduler<S.masked>, GroupScheduler<S.cut>>;

}  // namespace tilegemm::detail
