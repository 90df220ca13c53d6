// The order of a grouped product's tiles. Only the device knows the groups, so a small kernel first writes a table.
#pragma once

#include "tilegemm/arch/thread.cuh"
#include "tilegemm/core/signature.hpp"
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

  // Groups are sorted into buckets, eight to an octave of length.
  [[nodiscard]] TILEGEMM_DEVICE int bucket_of(int group) const {
    return (arch::bit_cast<int>(static_cast<float>(of(group).count) + 1) - arch::bit_cast<int>(1.0F)) / (1 << 20);
  }

  static TILEGEMM_HOST_DEVICE int64_t least_in(int bucket) { return (int64_t{8 + bucket % 8} << bucket / 8) / 8 - 1; }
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
  int slice_count = 0;         // of all the groups' k together; 0 if no group is to be cut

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

  // About the most that a group has. It must not depend on the order within a bucket, which varies.
  [[nodiscard]] TILEGEMM_DEVICE int slices() const {
    arch::wait_for_previous_kernel();
    const int64_t longest = GroupTable::least_in(table.bucket_of(table.order[0]));
    return max(small_quotient(longest * slice_count, max(table.of_all().count, 1)), 1);
  }

  [[nodiscard]] TILEGEMM_DEVICE int64_t slice_spacing() const { return tiles_in(window); }

  // Those of the longest groups. One that is cut is longer than a slice, so all before it are at least 8/9 of one.
  [[nodiscard]] TILEGEMM_DEVICE int64_t split_tiles() const {
    arch::wait_for_previous_kernel();
    const auto shortfall = [&](int rank) {
      return int64_t{8} * table.of_all().count - int64_t{10} * slice_count * table.of(table.order[rank]).count;
    };
    return shortfall(0) > 0 ? 0 : (last_not_after(0, table.count, shortfall) + 1) * tiles_in(window);
  }

  [[nodiscard]] TILEGEMM_DEVICE SplitTile split_tile(int64_t index) const {
    const int rank = small_quotient(index, tiles_in(window));
    index -= rank * tiles_in(window);
    const Range own = slices_of(table.order[rank]);
    return {tile_of(table.order[rank], window, index, 0), own.first * tiles_in(window) + index, own.count};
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

  // The slices are spread evenly over k, and each belongs to the group that holds its middle.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int slices_before(int group) const {
    const Range all = table.of_all();
    return small_quotient(int64_t{table.starts[group] - all.first} * slice_count + all.count / 2, max(all.count, 1));
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Range slices_of(int group) const {
    if (slice_count == 0) return {};
    const int first = slices_before(group);
    return {first, slices_before(group + 1) - first};
  }

  // First come the slices of the groups that have several, and then the other groups, longest first.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Work along_k_at(int64_t position) const {
    const int64_t tiles = tiles_in(window);
    if (position >= tiles * (int64_t{slice_count} + table.count)) return {.steps = Work::no_more};
    const int turn = small_quotient(position, tiles);
    const bool is_slice = turn < slice_count;
    const int group = is_slice ? last_not_after(turn, table.count, [&](int i) { return slices_before(i); })
                               : table.order[turn - slice_count];
    const Range own = slices_of(group);
    if (is_slice != (own.count > 1)) return {};
    Work work = tile_of(group, window, position - turn * tiles, table.of(group).count);
    if (is_slice) {
      work.keep_part(turn - own.first, own.count);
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
