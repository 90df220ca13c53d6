// Writes a piece's GroupTable from the caller's ends, which may hold anything. One block does it all.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/schedule/group_schedule.hpp"

namespace tilegemm::detail {

template <class = void>
struct GroupTableKernel {
  static constexpr Target needs{75};
  static constexpr int threads = 512;  // at most
  static constexpr int blocks_per_sm = 1;
  static constexpr int buckets = 256;
  static constexpr int shared_bytes = (threads + buckets) * bytes_of<int>;

  struct Params {
    Integers ends;
    int first_group;
    Range within;   // the window's part of the side that is cut
    int tile_side;  // the tile's side along it, or 0 if k is cut
    GroupTable table;
    int slices = 0;  // how many slices the long groups along k share
    TileQueue* queue = nullptr;
    int clusters = 0;  // how many clusters pass notes through the queue
  };

  static TILEGEMM_DEVICE void run(const Params& params, char* shared) {
    const GroupTable& table = params.table;
    int* const exchange = reinterpret_cast<int*>(shared);
    const auto end_of = [&](int64_t group) {
      return static_cast<int>(
          clamp<int64_t>(params.ends[group], params.within.first, params.within.first + params.within.count));
    };
    const Range mine = share_of(table.count);
    const int64_t first = int64_t{params.first_group} + mine.first;
    arch::wait_for_previous_kernel();

    if (params.queue != nullptr && arch::thread_index() == 0) params.queue->tickets = 0;
    for (int i = arch::thread_index(); i < params.clusters * TileQueue::depth; i += arch::block_size())
      params.queue->notes[i / TileQueue::depth][i % TileQueue::depth] = {};

    // A group starts at the largest end before it.
    const auto larger = [](int x, int y) { return max(x, y); };
    int earlier = params.within.first;
    for (int64_t i = arch::thread_index(); i < params.first_group; i += arch::block_size())
      earlier = max(earlier, end_of(i));
    if (params.first_group > 0) earlier = scan(earlier, exchange, larger).total;
    int largest = 0;
    for (int i = 0; i < mine.count; ++i) largest = max(largest, end_of(first + i));
    int start = max(earlier, scan(largest, exchange, larger).before);
    if (arch::thread_index() == 0) table.starts[0] = start;
    for (int i = 0; i < mine.count; ++i) table.starts[mine.first + i + 1] = start = max(start, end_of(first + i));
    arch::sync_block();
    if (params.tile_side > 0) return count_bands(table, params.tile_side, exchange);
    deal_slices(table, params.slices, exchange);
    sort(table, exchange);
  }

 private:
  struct Scan {
    int before;
    int total;
  };

  static TILEGEMM_DEVICE Range share_of(int count) {
    const int each = ceil_div(count, arch::block_size());
    const auto first = static_cast<int>(min<int64_t>(int64_t{arch::thread_index()} * each, count));
    return {first, min(each, count - first)};
  }

  // A scan over the block's threads, whose identity is 0.
  static TILEGEMM_DEVICE Scan scan(int x, int* exchange, const auto& merge) {
    const int thread = arch::thread_index();
    for (int distance = 1;; distance *= 2) {
      arch::sync_block();
      exchange[thread] = x;
      arch::sync_block();
      if (distance >= arch::block_size())
        return {thread > 0 ? exchange[thread - 1] : 0, exchange[arch::block_size() - 1]};
      if (thread >= distance) x = merge(exchange[thread - distance], x);
    }
  }

  static TILEGEMM_DEVICE void count_bands(const GroupTable& table, int tile_side, int* exchange) {
    const Range mine = share_of(table.count);
    const auto bands_of = [&](int i) { return ceil_div(table.of(mine.first + i).count, tile_side); };
    int bands = 0;
    for (int i = 0; i < mine.count; ++i) bands += bands_of(i);
    bands = scan(bands, exchange, [](int x, int y) { return x + y; }).before;
    if (arch::thread_index() == 0) table.order[0] = 0;
    for (int i = 0; i < mine.count; ++i) table.order[mine.first + i + 1] = bands += bands_of(i);
  }

  // The slices are spread evenly over all of k, and each belongs to the group that holds its middle. A group with
  // several is split.
  static TILEGEMM_DEVICE void deal_slices(const GroupTable& table, int slices, int* exchange) {
    const Range mine = share_of(table.count);
    const Range all = table.of_all();
    const auto before = [&](int i) {
      return small_quotient(int64_t{table.starts[mine.first + i] - all.first} * slices + all.count / 2,
                            max(all.count, 1));
    };
    const auto slices_of = [&](int i) {
      const int held = before(i + 1) - before(i);
      return held > 1 ? held : 0;
    };
    const auto plus = [](int x, int y) { return x + y; };
    int dealt = 0;
    int split = 0;
    for (int i = 0; i < mine.count; ++i) {
      dealt += slices_of(i);
      split += min(slices_of(i), 1);
    }
    dealt = scan(dealt, exchange, plus).before;
    split = scan(split, exchange, plus).total;
    if (arch::thread_index() == 0) {
      table.slices[0] = 0;
      table.order[table.count] = split;
    }
    for (int i = 0; i < mine.count; ++i) table.slices[mine.first + i + 1] = dealt += slices_of(i);
  }

  // Sorts the groups into buckets: one for split groups, and eight for each octave of length. The order within one
  // varies, which changes no result.
  static TILEGEMM_DEVICE void sort(const GroupTable& table, int* exchange) {
    int* const places = exchange + threads;
    const Range mine = share_of(table.count);
    const Range own_buckets = share_of(buckets);
    const auto place_of = [&](int i) {
      const int group = mine.first + i;
      if (table.slices[group + 1] > table.slices[group]) return places;
      const float length = static_cast<float>(table.of(group).count) + 1;
      return places + (buckets - 1 - (arch::bit_cast<int>(length) - arch::bit_cast<int>(1.0F)) / (1 << 20));
    };
    for (int i = 0; i < own_buckets.count; ++i) places[own_buckets.first + i] = 0;
    arch::sync_block();
    for (int i = 0; i < mine.count; ++i) arch::atomic_add(place_of(i), 1);
    arch::sync_block();
    int held = 0;
    for (int i = 0; i < own_buckets.count; ++i) held += places[own_buckets.first + i];
    int before = scan(held, exchange, [](int x, int y) { return x + y; }).before;
    for (int i = 0; i < own_buckets.count; ++i) {
      const int size = places[own_buckets.first + i];
      places[own_buckets.first + i] = before;
      before += size;
    }
    arch::sync_block();
    for (int i = 0; i < mine.count; ++i) table.order[arch::atomic_add(place_of(i), 1)] = mine.first + i;
  }
};

template <>
struct KernelFamily<Family::group_table> {
  template <KernelSpec S, class Links>
  using Kernel = GroupTableKernel<>;
};

}  // namespace tilegemm::detail
