// The wgmma engine's arithmetic on inputs that the tensor cores take as they are.
#pragma once

#include "tilegemm/arch/tma.cuh"
#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/repair.cuh"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/wgmma_tile.hpp"

namespace tilegemm::detail {

// An instruction takes 32 bytes of k: across the rows, or 16 rows down.
TILEGEMM_HOST_DEVICE constexpr uint32_t instruction_offset(Major major) {
  return major == Major::mn ? 16 * swizzle_bytes : 32;
}

// Starts sums += a * b over the depth of a stage, or sums = a * b if Fresh.
template <class Tile, bool Fresh = false, int Width = Tile::cols_per_warpgroup>
TILEGEMM_DEVICE void multiply_tiles(typename Tile::Sums& sums, uint32_t a, uint32_t b) {
  using Wgmma = typename Tile::Wgmma;
  constexpr bool transpose_a = Tile::a_major == Major::mn;
  constexpr bool transpose_b = Tile::b_major == Major::mn;
  constexpr uint32_t a_step = instruction_offset(Tile::a_major);
  constexpr uint32_t b_step = instruction_offset(Tile::b_major);
  arch::wgmma<Wgmma, Width, transpose_a, transpose_b, !Fresh>(sums.values, arch::tile_descriptor(a, 0),
                                                              arch::tile_descriptor(b, 0));
  TILEGEMM_UNROLL
  for (int i = 1; i < swizzle_bytes / 32; ++i) {
    arch::wgmma<Wgmma, Width, transpose_a, transpose_b>(sums.values, arch::tile_descriptor(a, i * a_step),
                                                        arch::tile_descriptor(b, i * b_step));
  }
}

// An instruction's width is in its opcode, so this finds the narrowest from Low to High that covers `width`.
template <class Tile, int Low, int High, class Body>
TILEGEMM_DEVICE void with_width(int width, const Body& body) {
  // The full width is the most common.
  constexpr bool all = Low == width_step && High == Tile::cols;
  constexpr int middle = all ? High - width_step : (Low + High) / width_step / 2 * width_step;
  if constexpr (Low == High) {
    body.template operator()<Low>();
  } else if (width > middle) {
    with_width<Tile, middle + width_step, High>(width, body);
  } else {
    with_width<Tile, Low, middle>(width, body);
  }
}

// A consumer's sums with their places in the tile, as the other engines' block products give theirs.
template <class Tile>
struct PlacedSums {
  static constexpr Policy::Grid own{2 * Tile::strips, Tile::cols_per_warpgroup / 4};
  static constexpr bool are_pinned = true;  // the sums are in the registers that wgmma names

  typename Tile::Sums (&sums)[Tile::strips];
  int warp;
  int lane = Team<warp_size>::member_afresh();

  [[nodiscard]] TILEGEMM_DEVICE decltype(sums[0][0]) sum(int i, int j) const {
    return sums[i / 2][j / 2 * 4 + i % 2 * 2 + j % 2];
  }
  [[nodiscard]] TILEGEMM_DEVICE int row(int i) const {
    return Tile::row_of(warp) + warp % 4 * 16 + i / 2 * 64 + i % 2 * 8 + lane / 4;
  }
  [[nodiscard]] TILEGEMM_DEVICE int col(int j) const { return Tile::col_of(warp) + j / 2 * 8 + lane % 4 * 2 + j % 2; }

  // The thread's team is its warpgroup, which holds so many rows and columns of the tile.
  static constexpr Policy::Grid team{Tile::rows_per_warpgroup, Tile::cols_per_warpgroup};
  [[nodiscard]] TILEGEMM_DEVICE int team_row() const { return Tile::row_of(warp); }
  [[nodiscard]] TILEGEMM_DEVICE bool leads_team() const { return warp % 4 == 0 && lane == 0; }
  [[nodiscard]] TILEGEMM_DEVICE bool any_in_team(bool vote) const {
    return arch::any_in_group<arch::warpgroup_size>(block_product_barriers + warp / 4, vote);
  }

  TILEGEMM_DEVICE void repair(const auto& inputs, const Round& work) {
    inputs(*this, work, Tile::depth, {work.used_rows, work.used_cols});
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::strips; ++i) arch::pin(sums[i]);
  }
};

// A consumer thread's accumulators on the wgmma engine, made afresh for each tile. After `start`, each step calls
// `before_waiting`, waits for its stage, and calls `begin_step<Width>`, which commits at least one group of
// instructions. Once they are over the kernel calls `fence_accumulators`, and at the tile's end `finish`. Only then are
// `sums` complete. WgmmaProductDefaults has the members that most products leave alone.
template <class Product>
concept IsWgmmaProduct = requires(Product product, const typename Product::Params& params, const Round& work) {
  product.start(params, work, /*warp=*/0);
  product.template begin_step<Product::Tile::cols_per_warpgroup>(params, work, /*a=*/0U, /*b=*/0U, /*plane_bytes=*/0,
                                                                 0);
  product.fence_accumulators();
  bool{product.finish(params, work, /*warp=*/0)};
  product.sums[0];
};

struct WgmmaProductDefaults {
  // Whether a step may start while the one before is still running.
  static constexpr bool overlaps_steps = true;
  // Whether sums over parts of k may be added up afterwards.
  static constexpr bool is_additive = true;
  // Whether its own instructions leave a step no time for the kernel's.
  static constexpr bool has_busy_steps = false;
  // Whether it has no registers for the kernel's work either, which then follows the last step.
  static constexpr bool has_bare_loop = false;
  // If not 0, the sums would overflow after more steps than this. `make_room` follows each such run, and the last.
  static constexpr int max_steps = 0;

  // The kernel calls these before a consumer's first tile, and after its last.
  static TILEGEMM_DEVICE void open(int /*warp*/) {}
  static TILEGEMM_DEVICE void close(int /*warp*/) {}

  // An input's producer calls these as it starts on a tile. A stage holds the planes from this one on.
  static TILEGEMM_DEVICE int plane_of(const Work& /*work*/) { return 0; }
  static TILEGEMM_DEVICE void before_loading(const auto& /*params*/, bool /*of_a*/, const Work& /*work*/) {}

  // Called before a tile's first step, even if it has none.
  static TILEGEMM_DEVICE void start(const auto& /*params*/, const Work& /*work*/, int /*warp*/) {}

  // Called before each step waits for its stage. The compiler moves a load that is inside a step to its end, but not
  // one that is here.
  static TILEGEMM_DEVICE void before_waiting() {}

  // The persistent kernel calls this once a step's stage has arrived. The step before may still be running.
  static TILEGEMM_DEVICE void look_at_stage(const auto& /*params*/, const Work& /*work*/, uint32_t /*a*/,
                                            int /*warp*/) {}

  // Whether the sums, now complete, are to be stored.
  static TILEGEMM_DEVICE bool finish(const auto& /*params*/, const Work& /*work*/, int /*warp*/) { return true; }
};

// The block product for inputs that the tensor cores take as they are.
template <class TileType>
struct WgmmaProduct : WgmmaProductDefaults {
  using Tile = TileType;
  struct Params {};

  typename Tile::Sums sums[Tile::strips] = {};

  // Starts a step on the first Width columns, which are all of them unless the tile narrows.
  template <int Width>
  TILEGEMM_DEVICE void begin_step(const auto& /*params*/, const Work& /*work*/, uint32_t a, uint32_t b, int plane_bytes,
                                  int /*warp*/) {
    arch::begin_wgmma_group();
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::layers * Tile::strips; ++i) {
      const int layer = i / Tile::strips * plane_bytes;
      multiply_tiles<Tile, false, Width>(sums[i % Tile::strips], a + layer + i % Tile::strips * 64 * swizzle_bytes,
                                         b + layer);
    }
    arch::commit_wgmma_group();
  }

  // Called after the last step has been waited for.
  TILEGEMM_DEVICE void fence_accumulators() {
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::strips; ++i) arch::pin(sums[i]);
  }
};

// The same for a signature with masks, whose zeros may have met Inf.
template <class Tile>
struct MaskedWgmmaProduct : WgmmaProduct<Tile> {
  using Params = Repair<Entries<typename Tile::Element, Tile::a_major>, Entries<typename Tile::Element, Tile::b_major>>;

  TILEGEMM_DEVICE bool finish(const Params& inputs, const Round& work, int warp) {
    PlacedSums<Tile>{this->sums, warp}.repair(inputs, work);
    return true;
  }
};

}  // namespace tilegemm::detail
