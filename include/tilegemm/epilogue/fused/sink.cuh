// The sink of a fused call. It applies alpha and beta, takes the sums through the links, and stores what comes out
// unless C is discarded.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/epilogue/fused/bound_reduction.cuh"
#include "tilegemm/epilogue/partial_sums.cuh"

namespace tilegemm::detail {

// C has elements of type Stored, which is void if it is not stored, and layout L.
template <class Stored, Layout L, class X, bool Masked, bool Interleaved, class Epilogue>
struct FusedSink {
  using Out = X;
  using Scalar = X;
  using Operands = EpilogueOperands<epilogue::Identity, X>;
  using Links = BoundLink<Epilogue, Seen<X>>;
  static constexpr bool stores = true;
  static constexpr bool is_mapped = false;
  static constexpr bool masked = Masked;
  static constexpr bool has_c = !std::is_void_v<Stored>;
  static constexpr bool may_read_c = has_c && !chain_facts<Epilogue>.combines;
  // Whether a strip may go through the links as one chunk. A long chain would then be too much code.
  static constexpr bool takes_whole_strips =
      !has_c && Links::takes_wide_chunks && chain_facts<Epilogue>.arithmetic < 2 * heavy_arithmetic;

  struct {
    int rows;
    int cols;  // before any combining
    Mask mask;
  } c;
  X alpha;
  X beta;
  int first_batch;
  bool is_reversed;  // the sums of an interleaved B come odd column first
  PartialSums<X> partials;
  Links links;
  DeviceMatrix<Stored> stored;

  [[nodiscard]] TILEGEMM_DEVICE bool reads() const { return beta != 0 || Links::reads; }

  template <class Team>
  TILEGEMM_DEVICE void prefetch(const Work& work, int rows, int cols) const {
    if (!reads() || work.slice >= 0 || work.row >= c.rows || work.col >= c.cols) return;
    const Strip block = clipped({work.row, work.col, work.batch}, rows, cols);
    const PrefetchShare share{block.corner, block.rows, block.cols, 1, Team::member_afresh(), Team::size};
    if constexpr (may_read_c) {
      if (beta != 0) (L == Layout::row_major ? share : share.transposed()).prefetch(stored);
    }
    links.prefetch(share);
  }

  // Takes staged sums to C, or to the partial sums if the work is only a slice of k, as MatrixSink does.
  template <class Team, class Staging>
  TILEGEMM_DEVICE void store(const Work& work, const Staging& staging, int row, int col, int rows = Staging::rows,
                             int cols = Staging::cols) const {
    store_totals_or_slice<Team>(*this, work, staging, row, col, rows, cols);
  }

  // The team's whole warps take a chunk each.
  template <class Team, class Staging>
  TILEGEMM_DEVICE void store_totals(const Staging& staging, Coord corner, int rows, int cols) const {
    constexpr int across = ceil_div(Staging::cols, chunk_cols);
    constexpr int warps = Team::size / warp_size;
    const int warp = Team::member_afresh() / warp_size;
    TILEGEMM_NO_UNROLL
    for (int i = warp; warp < warps && i / across * chunk_rows < rows; i += warps) {
      const int row = i / across * chunk_rows;
      const int col = i % across * chunk_cols;
      const auto load = [&](auto& chunk, int /*left*/) {
        TILEGEMM_UNROLL
        for (int j = 0; j < chunk.count; j += 2) {
          if (!chunk.keeps(j) && !chunk.keeps(j + 1)) continue;
          const auto pair = arch::load_array<2>(staging.at(row + chunk.row(j), col + chunk.col(j)));
          chunk.values[j] = pair[0];
          chunk.values[j + 1] = pair[1];
        }
      };
      store_strip({corner.row + row, corner.col + col, corner.batch}, min(chunk_rows, rows - row),
                  min(chunk_cols, cols - col), load);
    }
  }

  // A warp takes up to 16 rows. load(chunk, left) fills in the sums from that column of the strip on, or at least the
  // pairs that the chunk keeps any of.
  template <class Load>
  TILEGEMM_DEVICE void store_strip(Coord corner, int rows, int cols, const Load& load) const {
    const Strip strip = clipped(corner, rows, cols);
    if (strip.rows <= 0 || strip.cols <= 0) return;
    const Mask mask = Masked ? c.mask : Mask{};
    const int lane = Team<warp_size>::member_afresh();
    typename Links::Carry carry = links.begin();
    TILEGEMM_NO_UNROLL
    for (int left = 0; left < strip.cols; left += chunk_cols) {
      const Coord first{strip.corner.row, strip.corner.col + left, strip.corner.batch};
      const int diagonal = near_corner(first.row - first.col);
      if (strip.rows == chunk_rows && left + chunk_cols <= strip.cols &&
          mask.stores_all(diagonal, chunk_rows, chunk_cols)) {
        Chunk<X, 2, true> chunk{first, lane, 0, {}};
        load(chunk, left);
        finish(chunk, carry, strip);
        continue;
      }
      Chunk<X, 2, false> chunk{first, lane, 0, {}};
      uint32_t inside = 0;
      TILEGEMM_UNROLL
      for (int i = 0; i < chunk.count; ++i) {
        if (chunk.row(i) >= strip.rows || left + chunk.col(i) >= strip.cols) continue;
        inside |= 1U << i;
        if (mask.stores(diagonal + chunk.row(i) - chunk.col(i))) chunk.kept |= 1U << i;
      }
      if (mask.stores_any(diagonal, chunk_rows, chunk_cols)) {
        load(chunk, left);
        finish(chunk, carry, strip);
      }
      if constexpr (has_c && Masked) {
        if (mask.option == MaskOption::zero_rest)
          store_chunk<L>(stored, Chunk<X, 2, false>{first, lane, inside & ~chunk.kept, {}});
      }
    }
    links.end(carry, strip);
  }

  // Whether C has and keeps all of such a block.
  [[nodiscard]] TILEGEMM_DEVICE bool keeps_all(Coord corner, int rows, int cols) const {
    return corner.row + rows <= c.rows && corner.col + cols <= c.cols &&
           (!Masked || c.mask.stores_all(corner.row - corner.col, rows, cols));
  }

  // Takes a strip that C keeps whole as one chunk, so that all its loads overlap, and a reduction merges once.
  template <int Chunks, class Sums>
  TILEGEMM_DEVICE void store_whole_strip(Coord corner, const Sums& sums) const {
    const Strip strip{{corner.row, corner.col, corner.batch + first_batch}, chunk_rows, Chunks * chunk_cols};
    typename Links::Carry carry = links.begin();
    Chunk<X, 2, true, Chunks> chunk{strip.corner, Team<warp_size>::member_afresh(), 0, {}};
    chunk.for_each([&](int i) { chunk.values[i] = sums[i]; });
    finish(chunk, carry, strip);
    links.end(carry, strip);
  }

 private:
  [[nodiscard]] TILEGEMM_DEVICE Strip clipped(Coord corner, int rows, int cols) const {
    return {{corner.row, corner.col, corner.batch + first_batch},
            static_cast<int>(min<int64_t>(rows, c.rows - corner.row)),
            static_cast<int>(min<int64_t>(cols, c.cols - corner.col))};
  }

  template <bool Whole, int Wide>
  TILEGEMM_DEVICE void finish(Chunk<X, 2, Whole, Wide> chunk, typename Links::Carry& carry, const Strip& strip) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < chunk.count; i += 2) {
      if (Interleaved && is_reversed) swap_values(chunk.values[i], chunk.values[i + 1]);
      chunk.values[i] *= alpha;
      chunk.values[i + 1] *= alpha;
    }
    if constexpr (may_read_c) {
      if (beta != 0)
        chunk.template for_each<L>(stored, [&](int i, Stored old) { chunk.values[i] += beta * convert<X>(old); });
    }
    const Chunk<Seen<X>, 2, Whole, Wide> seen{chunk.corner, chunk.lane, chunk.kept,
                                              convert_array<Seen<X>>(chunk.values)};
    [[maybe_unused]] const auto result = links.apply(seen, carry, strip);
    if constexpr (has_c) {
      store_chunk<L>(stored, result);
      if (Masked && c.mask.option == MaskOption::mirror_rest) store_chunk<flipped(L)>(stored, result);
    }
  }
};

}  // namespace tilegemm::detail
