// One tile's walk along k: a ring of stages in shared memory, filled by asynchronous copies, and fragments in registers
// read one step ahead. The block product says how fragments are read and multiplied.
#pragma once

#include "tilegemm/core/work.hpp"
#include "tilegemm/tile/tile_loader.cuh"

namespace tilegemm::detail {

// Where a step's tile of an operand is. One that needs no loading overloads this.
template <class T>
TILEGEMM_DEVICE const T* tile_of_step(const auto& /*operand*/, const T* staged, int /*step*/) {
  return staged;
}

// A thread's accumulators on the simt and mma engines, which begin as zeros. A step has `parts`: for each, `read` takes
// fragments from a stage's TileA and TileB, and later `multiply` adds their product. Accumulator sum(i, j), for i and j
// below `own`, lies at row(i) and col(j) of the tile. `lay_out` writes one slab of them to a staging tile. A product
// may also have start(a, b, work) and finish(a, b, work), for before and after a work's steps.
template <class Product>
concept IsPipelinedProduct =
    requires(Product product, typename Product::Fragments fragments, const typename Product::TileA::Element* a,
             const typename Product::TileB::Element* b) {
      Product(/*thread=*/0U);
      int{Product::facts.registers + Product::parts + Product::own.m};
      product.read(fragments, a, b, /*part=*/0);
      product.multiply(fragments, /*part=*/0);
      product.sum(product.row(0), product.col(0));
    };

template <class Tile, IsPipelinedProduct BlockProduct, class Team>
class Pipeline {
  using TileA = typename BlockProduct::TileA;
  using TileB = typename BlockProduct::TileB;

  static constexpr int stages = Tile::stages;
  static constexpr int depth = Tile::k;
  static constexpr int parts = BlockProduct::parts;
  static constexpr int stage_bytes = TileA::bytes + TileB::bytes;
  // Each run of copies costs three more instructions.
  static constexpr int max_copying_parts = 3;
  // With two stages the copies are needed at the end of the same step, so they all start at once.
  static constexpr int copying_parts = stages > 2 ? min(max(parts - 1, 1), max_copying_parts) : 1;

 public:
  static constexpr int shared_bytes = stages * stage_bytes;

  // Adds the work's steps, of which there must be some, to the product's sums. Shared memory is free afterwards.
  // `meanwhile` runs while the first stage is on its way.
  template <class A, class B, class Meanwhile>
  static TILEGEMM_DEVICE void accumulate(const A& a, const B& b, const Work& work, BlockProduct& product, char* shared,
                                         const Meanwhile& meanwhile) {
    int k = work.first_step * depth;
    int k_left = static_cast<int>(min<int64_t>(a.cols - k, int64_t{work.steps} * depth));
    typename A::template Loader<TileA, Team, Tile::vector> a_loader(a, work.batch, work.row, k);
    typename B::template Loader<TileB, Team, Tile::vector> b_loader(b, work.batch, work.col, k);
    bool plain_a = false;
    bool plain_b = false;

    // A stage is filled in three moves. Past the end its group of copies is empty, so that counting stays valid.
    const auto are_plain = [&] {
      plain_a = a_loader.is_plain(a.mask, k, k_left);
      plain_b = b_loader.is_plain(b.mask, k, k_left);
      return plain_a && plain_b;
    };
    const auto begin_fill = [&](char* stage) {
      if (are_plain() || k_left <= 0) return;
      if (!plain_a) a_loader.copy_carefully(a_of(stage), a.ld, a.mask, k, k_left);
      if (!plain_b) b_loader.copy_carefully(b_of(stage), b.ld, b.mask, k, k_left);
    };
    const auto continue_fill = [&](char* stage, int share, int shares) {
      a_loader.copy_plain(a_of(stage), a.ld, plain_a, share, shares);
      b_loader.copy_plain(b_of(stage), b.ld, plain_b, share, shares);
    };
    const auto end_fill = [&] {
      arch::commit_copies();
      a_loader.advance(a.ld);
      b_loader.advance(b.ld);
      k_left -= depth;
      if (k_left > 0) k += depth;
    };
    const auto fill = [&](char* stage) {
      begin_fill(stage);
      continue_fill(stage, 0, 1);
      end_fill();
    };

    TILEGEMM_NO_UNROLL
    for (int i = 0; i < max(stages - 1, 1); ++i) fill(shared + i * stage_bytes);
    meanwhile();
    arch::wait_for_copies<max(stages - 2, 0)>();
    Team::sync();

    int reading = 0;
    int filling = (stages - 1) * stage_bytes;
    int step = 0;
    typename BlockProduct::Fragments next;
    product.read(next, tile_of_step(a, a_of(shared), 0), tile_of_step(b, b_of(shared), 0), 0);
    TILEGEMM_NO_UNROLL
    while (k_left > -max(stages - 1, 1) * depth) {
      if constexpr (stages > 1) begin_fill(shared + filling);
      // Nothing multiplies between two steps, so a run of plain ones may have no branch but this loop's.
      TILEGEMM_NO_UNROLL
      do {
        TILEGEMM_UNROLL
        for (int part = 0; part < parts; ++part) {
          const typename BlockProduct::Fragments now = next;
          if (stages > 1 && part < copying_parts) continue_fill(shared + filling, part, copying_parts);
          if (part == parts - 1) {
            if constexpr (stages > 1) {
              end_fill();
            } else {
              Team::sync();
              fill(shared);
            }
            // One barrier says both that this stage has been read and that the next has arrived.
            arch::wait_for_copies<max(stages - 2, 0)>();
            Team::sync();
            filling = reading;
            reading = reading == (stages - 1) * stage_bytes ? 0 : reading + stage_bytes;
            ++step;
          }
          product.read(next, tile_of_step(a, a_of(shared + reading), step),
                       tile_of_step(b, b_of(shared + reading), step), (part + 1) % parts);
          product.multiply(now, part);
        }
      } while (BlockProduct::facts.loops_tightly && stages > 1 && k_left > 0 && are_plain());
    }
    Team::sync();
  }

 private:
  static TILEGEMM_DEVICE auto* a_of(char* stage) { return reinterpret_cast<typename TileA::Element*>(stage); }
  static TILEGEMM_DEVICE auto* b_of(char* stage) {
    return reinterpret_cast<typename TileB::Element*>(stage + TileA::bytes);
  }
};

}  // namespace tilegemm::detail
