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
    int tile_side;  // along it, or 0 if it is k
    GroupTable table;
    TileQueue* queue = nullptr;
    int clusters = 0;  // that pass notes through it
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
    params.tile_side > 0 ? count_bands(table, params.tile_side, exchange) : sort(table, exchange);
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

  // Over the block's threads. The identity is 0.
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

  // The order within a bucket varies, which changes no result.
  static TILEGEMM_DEVICE void sort(const GroupTable& table, int* exchange) {
    int* const places = exchange + threads;
    const Range mine = share_of(table.count);
    const Range own_buckets = share_of(buckets);
    const auto place_of = [&](int i) { return places + (buckets - 1 - table.bucket_of(mine.first + i)); };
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
