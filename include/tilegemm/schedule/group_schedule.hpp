// The order of a grouped product's tiles. Only the device knows the groups, so a small kernel first writes a table.
#pragma once

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/schedule/schedule.hpp"
#include "tilegemm/schedule/tile_queue.cuh"

namespace tilegemm::detail {

// For the groups of one piece of a product, within its window.
struct GroupTable {
  int* starts = nullptr;  // of each group, and then the end of the last; never decreasing
  // If the groups cut C: the bands of tiles before each, and then in all. If they cut k: the groups, longest first.
  int* order = nullptr;
  int count = 0;

  static constexpr int64_t bytes_per_group = 2 * sizeof(int);

  static GroupTable at(char* memory, int count) {
    auto* const words = reinterpret_cast<int*>(memory);
    return {words, words + count + 1, count};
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
    Window own = window;
    int down = ceil_div(window.rows.count, block.m);
    int across = ceil_div(window.cols.count, block.n);
    Work work{.steps = ceil_div(k, block.k), .exists = true};
    if constexpr (Side == Cut::k) {
      const int64_t tiles = int64_t{down} * across;
      if (position >= tiles * table.count) return {.steps = Work::no_more};
      const int rank = small_quotient(position, tiles);
      position -= rank * tiles;
      work.batch = table.order[rank];
      work.steps = ceil_div(table.of(work.batch).count, block.k);
    } else {
      const int64_t per_band = Side == Cut::m ? across : down;
      if (position >= per_band * table.order[table.count]) return {.steps = Work::no_more};
      work.batch = last_not_after(position, table.count, [&](int group) { return per_band * table.order[group]; });
      position -= per_band * table.order[work.batch];
      (Side == Cut::m ? down : across) = table.order[work.batch + 1] - table.order[work.batch];
      (Side == Cut::m ? own.rows : own.cols) = table.of(work.batch);
    }
    const Cell cell = rectangle_by_panels(position, down, across, min(panel, across));
    work.row = own.rows.first + int64_t{cell.row} * block.m;
    work.col = own.cols.first + int64_t{cell.col} * block.n;
    return work;
  }

  // Where C ends for a work. Its own end is `whole`.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Cell end_for(const Work& work, Cell whole) const {
    if constexpr (cuts_c(Side)) (Side == Cut::m ? whole.row : whole.col) = table.starts[work.batch + 1];
    return whole;
  }

  // The values of k that a work's steps count from, and end with.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Range terms_for(const Work& work) const { return table.of(work.batch); }
};

template <class Scheduler>
inline constexpr Cut cut_by = Cut::none;

template <Cut Side>
inline constexpr Cut cut_by<GroupScheduler<Side>> = Side;

}  // namespace tilegemm::detail
