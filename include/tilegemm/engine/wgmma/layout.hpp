// The wgmma kernel's sizes and its use of shared memory. Plain C++, so that host code can plan with it.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/core/policy_defaults.hpp"
#include "tilegemm/engine/params.hpp"
#include "tilegemm/method/split_half/guard.hpp"

namespace tilegemm::detail {

// Every tile in shared memory has rows of this many bytes, in which 16-byte pieces change places from row to row.
inline constexpr int swizzle_bytes = 128;

TILEGEMM_HOST_DEVICE constexpr int swizzled(int row, int piece) {
  return row * swizzle_bytes + (piece ^ (row & 7)) * vector_bytes;
}

// The block's named barriers. All but the first are pairs, with one for each consumer warpgroup.
inline constexpr int masking_barrier = 1;
inline constexpr int guard_barriers = 2;
inline constexpr int turn_barriers = 4;
inline constexpr int mirror_barriers = 6;

// A warp sends C to the TMA in boxes of this many rows.
inline constexpr int output_box_rows = 16;

// An input arrives in boxes of at most this many rows, each swizzle_bytes wide.
inline constexpr int box_side = 64;

struct InputBoxes {
  int64_t lines = 0;  // beyond which nothing is needed
  int rows = box_side;
};

// Sharers take turns along the lines if rows lie along k, and otherwise each take a part of k.
constexpr InputBoxes input_boxes(Major major, int64_t lines, int tile_lines, int sharers) {
  if (major == Major::line) return {lines, box_side / sharers};
  return {lines, min(box_side, round_up(ceil_div(static_cast<int>(min<int64_t>(lines, tile_lines)), sharers), 8))};
}

// Which tiles of C may leave through the TMA.
enum class MappedTiles { none, whole, all };

template <class Problem>
struct WgmmaParams {
  arch::TensorMap a = {};
  arch::TensorMap b = {};
  arch::TensorMap c = {};

  InputBoxes a_boxes = {};
  InputBoxes b_boxes = {};
  MappedTiles mapped = MappedTiles::none;
  Policy::Grid cluster;
  Guard guard;  // for Math::emulated
  ProductParams<Problem> product;
};

template <class Fixed, class ProblemType>
struct WgmmaLayout {
  using Problem = ProblemType;
  using Params = WgmmaParams<Problem>;

  static constexpr bool emulated = Fixed::value.math == Math::emulated;
  using Operand = std::conditional_t<emulated, __half, typename Problem::In>;
  static constexpr int planes = emulated ? 2 : 1;  // high and low halves
  // Packing transposes the TF32 inputs that the instruction cannot.
  static constexpr Major a_major = sizeof(Operand) == 2 ? Problem::a_major : Major::k;
  static constexpr Major b_major = sizeof(Operand) == 2 ? Problem::b_major : Major::k;

  static constexpr int rows = Fixed::value.block.m;
  static constexpr int cols = Fixed::value.block.n;
  static constexpr int depth = Fixed::value.block.k;
  static constexpr int stages = Fixed::value.stages;
  static constexpr int consumers = Fixed::value.threads.m * Fixed::value.threads.n;
  static constexpr int consumer_warps = consumers / warp_size;
  static constexpr int rows_per_warpgroup = rows / (consumers / arch::warpgroup_size);
  static constexpr int strips = rows_per_warpgroup / 64;  // a warp's pieces of the tile, each 16 x cols
  using Sums = Array<float, cols / 2>;

  static constexpr int a_bytes = rows * swizzle_bytes;
  static constexpr int b_bytes = cols * swizzle_bytes;
  static constexpr int stage_bytes = planes * (a_bytes + b_bytes);
  // The producer's lanes work out this many rounds of the schedule at once.
  static constexpr int work_slots = 2;
  static constexpr int rounds_per_slot = 16;
  using Rounds = Work[rounds_per_slot];

  static constexpr int staging_at = stages * stage_bytes;
  static constexpr int stage_barriers_at = staging_at + consumer_warps * wgmma_staging_bytes_per_warp;
  static constexpr int work_barriers_at = stage_barriers_at + 16 * stages;
  static constexpr int work_at = work_barriers_at + 16 * work_slots;

  // A whole producer warpgroup is there only to give its registers to two consumers that need them.
  static constexpr int sum_registers = strips * cols / 2 * (emulated ? 3 : 1);
  static constexpr bool trades_registers = consumer_warps == 8 && sum_registers > 64;

  static constexpr arch::Target needs{90, true};
  static constexpr int threads = consumers + (trades_registers ? arch::warpgroup_size : 2 * warp_size);
  static constexpr int teams = 1;
  static constexpr int shared_bytes = work_at + work_slots * bytes_of<Rounds>;
  static constexpr int blocks_per_sm = blocks_that_fit(threads, sum_registers + 96, shared_bytes);
};

}  // namespace tilegemm::detail
