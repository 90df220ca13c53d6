// What the block products of the simt and mma engines ask of a multiprocessor.
#pragma once

#include "tilegemm/arch/instructions.cuh"
#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/tile/shared_tile.hpp"

namespace tilegemm::detail {

constexpr Throughput fma_throughput(ElementType in) {
  return {in == ElementType::f64 || in == ElementType::c64 ? Unit::fp64 : Unit::fp32, is_complex(in) ? 4 : 1};
}

struct ProductFacts {
  Target needs;
  Throughput throughput;
  int stage_bytes;
  int slab_rows;  // its sums leave in slabs of so many rows of the tile
  int registers;
  // Plain steps get a loop of their own. That takes a few registers, and pays where a kernel nearly saturates its unit.
  bool loops_tightly = false;
};

constexpr int stage_bytes_of(const TileSpec& tile, ElementType in) {
  return shared_tile_bytes(tile.block.m, tile.block.k, element_bytes(in)) +
         shared_tile_bytes(tile.block.n, tile.block.k, element_bytes(in));
}

// A read takes several k of one line, or one k of several lines: whichever are neighbours in memory.
struct SimtReads {
  int count;  // a thread's lines
  int width;
  int depth;
};

constexpr SimtReads simt_reads(int bytes, Major major, int lines, int depth, int threads) {
  const int widest = min(4, vector_bytes / bytes);
  return {lines / threads, gcd(lines / threads, widest), major == Major::k ? gcd(depth, widest) : 1};
}

// A thread that reads several k of a line at once needs many registers for them, and they lie in both banks, so that a
// third of its FMAs wait for an operand. A thread with many sums is better off if the copies transpose the tile.
constexpr bool simt_transposes(const TileSpec& tile, ElementType in) {
  return in == ElementType::f32 && tile.block.m / tile.threads.m % 8 == 0 && tile.block.n / tile.threads.n % 8 == 0;
}

constexpr ProductFacts simt_facts(const TileSpec& tile, ElementType in, Major a_major, Major b_major, bool masked,
                                  bool transposes) {
  const int bytes = element_bytes(in);
  const SimtReads a = simt_reads(bytes, transposes ? Major::mn : a_major, tile.block.m, tile.block.k, tile.threads.m);
  const SimtReads b = simt_reads(bytes, transposes ? Major::mn : b_major, tile.block.n, tile.block.k, tile.threads.n);
  const auto tile_bytes = [&](Major major, int lines) {
    return shared_tile_bytes(transposes && major == Major::k ? transposed_tile_ld(lines) : lines, tile.block.k, bytes);
  };
  const int sums = a.count * b.count + a.count * (a.depth + 1) + b.count * (b.depth + 1);
  return {{75},
          fma_throughput(in),
          tile_bytes(a_major, tile.block.m) + tile_bytes(b_major, tile.block.n),
          a.width * tile.threads.m,
          sums * element_bytes(scalar_of(in)) / 4 + 48 + (masked ? 16 : 0),
          transposes && !masked};
}

// How lanes are laid over a tensor-core accumulator.
inline constexpr Policy::Grid warp_lanes{8, 4};

// Warps take turns down the tile, 16 rows each, so one accumulator row of every warp is a contiguous slab.
constexpr ProductFacts mma_facts(const TileSpec& tile, ElementType in, bool masked) {
  const arch::MmaFacts mma = arch::mma_for(in, tile.math);
  const int slab_rows = 16 * (tile.threads.m / warp_lanes.m);
  const int down = tile.block.m / slab_rows;
  const int across = tile.block.n / (8 * (tile.threads.n / warp_lanes.n));
  // Sums, two sets of fragments and addresses, or else what the careful loader needs.
  const int registers = down * across * mma.sum_bytes + (2 * down + across) * mma.words * mma.sum_bytes / 2 + 56;
  return {mma.needs, mma.throughput, stage_bytes_of(tile, in), slab_rows,
          max(registers, is_16_bit(in) ? 88 : 0) + (masked ? 16 : 0)};
}

// The mma engine on pairs of bytes. Unless they are exact, its sums move to a second set after each step.
constexpr ProductFacts byte_mma_facts(TileSpec tile, bool is_exact, bool masked) {
  tile.block.k /= 2;
  ProductFacts facts = mma_facts(tile, ElementType::f16, masked);
  if (!is_exact) facts.registers += tile.block.m * tile.block.n / tile.thread_count() + 32;
  return facts;
}

// The k of a step of 8-bit elements, and of a block of their scales.
inline constexpr int byte_step = 128;

}  // namespace tilegemm::detail
