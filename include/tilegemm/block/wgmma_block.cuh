// BlockGemm's sums and main loop on wgmma. A user's kernel has no tensor maps and no producer warps, so the warpgroups
// themselves copy the tiles, to the layout that the TMA would give them.
#pragma once

#include "tilegemm/tile/pipeline.cuh"
#include "tilegemm/tile/wgmma_product.cuh"

namespace tilegemm::detail {

// Where rows run along the lines, they are cut into boxes, which follow each other.
template <class T, Major M, int Lines, int Depth>
struct BoxedTile : SharedTile<T, M, Lines, Depth, vector_bytes> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): loaders take their tiles as templates
  static TILEGEMM_DEVICE T* stored_at(T* tile, unsigned row, unsigned col, unsigned down = 0, unsigned across = 0) {
    using Box = SharedTile<T, M, M == Major::k ? Lines : box_side, Depth, vector_bytes>;
    return Box::stored_at(tile + (M == Major::k ? 0 : col / box_side * box_side * Depth), row, col % Box::cols, down,
                          across);
  }
};

// Has the members of MultistageBlock and of its product.
template <class Shape, class Tile>
class WgmmaBlock {
  using Workers = Team<Shape::threads>;
  using In = typename Tile::Element;

 public:
  using Sum = float;
  using TileA = BoxedTile<In, Tile::a_major, Tile::rows, Tile::depth>;
  using TileB = BoxedTile<In, Tile::b_major, Tile::b_lines, Tile::depth>;

  static constexpr Target needs = arch::hopper;
  static constexpr int alignment = 8 * swizzle_bytes;
  static constexpr int shared_bytes = Shape::stages * Tile::stage_bytes;

  static constexpr Policy::Grid own{2 * Tile::strips, Tile::cols_per_warpgroup / 4};
  static constexpr bool holds_chunks = true;
  TILEGEMM_DEVICE Sum& sum(int i, int j) { return product_.sums[i / 2][j / 2 * 4 + i % 2 * 2 + j % 2]; }

  [[nodiscard]] TILEGEMM_DEVICE int row(int i) const {
    return Tile::row_of(warp_) + warp_ % 4 * 16 + Team<warp_size>::member() / 4 + i / 2 * 64 + i % 2 * 8;
  }

  [[nodiscard]] TILEGEMM_DEVICE int col(int j) const {
    return Tile::col_of(warp_) + Team<warp_size>::member() % 4 * 2 + j / 2 * 8 + j % 2;
  }

  template <class A, class B>
  TILEGEMM_DEVICE void accumulate(const A& a, const B& b, const Work& work, char* shared) {
    // A stage is refilled only when every warpgroup has waited for the step that read it.
    constexpr int running = Shape::stages > 2 ? 1 : 0;
    constexpr int ahead = Shape::stages - 1 - running;
    typename A::template Loader<TileA, Workers, Shape::vector> a_loader(a, work.batch, work.row, 0);
    typename B::template Loader<TileB, Workers, Shape::vector> b_loader(b, work.batch, work.col, 0);
    const auto tile = [&](unsigned step, int offset) {
      return reinterpret_cast<In*>(shared + step % Shape::stages * Tile::stage_bytes + offset);
    };
    const auto fill = [&](int step) {
      if (step < work.steps) {
        a_loader.copy_next(tile(step, 0), a, step * Tile::depth);
        b_loader.copy_next(tile(step, Tile::a_bytes), b, step * Tile::depth);
      }
      arch::commit_copies();
    };

    TILEGEMM_NO_UNROLL
    for (int step = 0; step < ahead; ++step) fill(step);
    product_.fence_accumulators();
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < work.steps; ++step) {
      arch::wait_for_copies<ahead - 1>();
      publish();
      begin_step(tile_of_step(a, tile(step, 0), step), tile_of_step(b, tile(step, Tile::a_bytes), step));
      fill(step + ahead);
      arch::wait_for_wgmma_groups<running>();
    }
    finish();
  }

  template <class A, class B>
  TILEGEMM_DEVICE void accumulate(const A& a, const B& b) {
    product_.fence_accumulators();
    publish();
    TILEGEMM_UNROLL
    for (int step = 0; step < A::steps; ++step) begin_step(a.tile(step), b.tile(step));
    finish();
  }

 private:
  static TILEGEMM_DEVICE void publish() {
    arch::publish_shared_writes();
    Workers::sync();
  }

  TILEGEMM_DEVICE void begin_step(const In* a, const In* b) {
    product_.template begin_step<Tile::cols_per_warpgroup>(
        0, {}, arch::shared_address(a) + Tile::row_of(warp_) * swizzle_bytes,
        arch::shared_address(b) + Tile::col_of(warp_) * swizzle_bytes, 0, warp_);
  }

  TILEGEMM_DEVICE void finish() {
    arch::wait_for_wgmma_groups<0>();
    product_.fence_accumulators();
    Workers::sync();
  }

  WgmmaProduct<Tile> product_;
  int warp_ = arch::uniform(Workers::member() / warp_size);
};

}  // namespace tilegemm::detail
