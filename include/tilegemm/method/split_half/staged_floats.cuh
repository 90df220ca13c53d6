// An input of floats in the stages of a kernel that multiplies halves, and a thread's share of it.
#pragma once

#include "tilegemm/method/split_half/scale.hpp"
#include "tilegemm/tile/team.cuh"
#include "tilegemm/tile/tma_loader.cuh"

namespace tilegemm::detail {

// A row of a stage holds this many floats, so a box is half as wide as one of halves. Those of the second plane's room
// continue the first's, along whichever index runs through memory.
inline constexpr int stage_row_floats = swizzle_bytes / bytes_of<float>;

template <Major M>
struct FloatOperand : TmaSource {
  static constexpr bool masked = false;

  struct Loader : TmaLoader<M> {
    using TmaLoader<M>::TmaLoader;

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their loaders as templates
    TILEGEMM_DEVICE void load(uint32_t tile, int k, int plane, uint32_t barrier) const {
      TmaLoader<M>::load(tile, k, 0, barrier, plane * stage_row_floats);
    }
  };
};

// A thread has the entries that wgmma wants of it: in each of two rows, pairs of neighbours that are 8 apart.
template <class Tile>
class StagedFloats {
  static constexpr bool k_major = Tile::a_major == Major::k;

 public:
  static constexpr int entries = span_depth / 4;

  // Each group of four lanes may take another row than wgmma's sums have, so that their reads fall in different banks.
  static constexpr bool reorders_rows = k_major;
  static TILEGEMM_DEVICE int row_of_group(int group) { return reorders_rows ? group % 4 * 2 + group / 4 : group; }
  static TILEGEMM_DEVICE int group_of_row(int row) { return reorders_rows ? row / 2 + row % 2 * 4 : row; }

  Array<float, entries> rows[2] = {};

  TILEGEMM_DEVICE void start(int warp) {
    const int lane = Team<warp_size>::member_afresh();
    const int row = warp % 4 * 16 + row_of_group(lane / 4);
    const int outer = k_major ? row : k_of(0, lane);
    const int inner = k_major ? k_of(0, lane) : row;
    first_ = inner / stage_row_floats * Tile::plane_bytes + swizzled(outer, inner % stage_row_floats / 4) +
             inner % 4 * bytes_of<float>;
  }

  // `tile` is where the warpgroup's part of a stage begins.
  TILEGEMM_DEVICE void read(uint32_t tile) {
    // So many rows of the stage further down, and so many floats along. Neither carries into the thread's own bits.
    const auto at = [&](int down, int along) {
      const uint32_t moved = (tile + first_) ^ (down % 8 ^ along % stage_row_floats / 4) * vector_bytes;
      return static_cast<const float*>(
          arch::shared_pointer(moved + down * swizzle_bytes + along / stage_row_floats * Tile::plane_bytes));
    };
    TILEGEMM_UNROLL
    for (int i = 0; i < 2 * entries; i += 2) {
      const int lower = i / entries * 8;
      const int k = k_of(i % entries, 0);
      const Array<float, 2> pair =
          k_major ? arch::load_array<2>(at(lower, k))
                  : Array<float, 2>{{arch::load_array<1>(at(k, lower))[0], arch::load_array<1>(at(k + 1, lower))[0]}};
      rows[i / entries][i % entries] = pair[0];
      rows[i / entries][i % entries + 1] = pair[1];
    }
  }

  // `corner` is line - k of the warp's first entry. Past the end of k a unit diagonal meets the other input's zeros.
  TILEGEMM_DEVICE void mask(const Mask& mask, int64_t corner) {
    if (arch::uniform(mask.stores_all(corner, 16, span_depth)) != 0) return;
    const int lane = Team<warp_size>::member_afresh();
    const int sign = mask.side == Structure::lower ? 1 : -1;
    const int first = sign * (near_corner(corner) + row_of_group(lane / 4) - k_of(0, lane));
    const int implied = mask.has_unit_diagonal() ? 0 : INT32_MIN;
    TILEGEMM_UNROLL
    for (int i = 0; i < 2 * entries; ++i) {
      const int inside = first + sign * (i / entries * 8 - k_of(i % entries, 0));
      float& x = rows[i / entries][i % entries];
      x = arch::select(inside == implied, 1.0F, arch::select(inside < 0, 0.0F, x));
    }
  }

 private:
  static TILEGEMM_DEVICE int k_of(int entry, int lane) { return entry / 2 * 8 + lane % 4 * 2 + entry % 2; }

  uint32_t first_ = 0;  // of the thread's entries, from `tile`
};

}  // namespace tilegemm::detail
