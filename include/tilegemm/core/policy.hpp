// Policies: the compile-time description of a kernel.
#pragma once

#include "tilegemm/core/config.hpp"
#include "tilegemm/core/math.hpp"

namespace tilegemm {

enum class Engine {
  simt,     // fused multiply-adds on the CUDA cores
  mma,      // the tensor cores, a warp at a time
  wgmma,    // Hopper's tensor cores, a warpgroup at a time, fed by the tensor memory accelerator
  small_k,  // B stays in registers and C streams out; for k up to block.k
  panel,    // the same on the CUDA cores, for C of any narrow width or height
  gemv,     // a matrix times a vector, read straight from global memory
};

// A number left at 0 is the engine's choice. docs/policies.md gives each field's meaning on each engine.
struct Policy {
  struct Block {
    int m = 0;
    int n = 0;
    int k = 0;
    friend constexpr bool operator==(const Block&, const Block&) = default;
  };

  struct Grid {
    int m = 0;
    int n = 0;
    friend constexpr bool operator==(const Grid&, const Grid&) = default;
  };

  struct Inputs {
    bool a = false;
    bool b = false;
    friend constexpr bool operator==(const Inputs&, const Inputs&) = default;
  };

  Engine engine = Engine::simt;
  Math math = Math::native;
  Block block = {};        // the tile of C that a block computes, and the depth of one step
  Grid threads = {};       // the threads that share the tile; m spans its rows
  int vector = 0;          // elements per global load
  int stages = 0;          // steps that shared memory holds
  Grid cluster = {};       // blocks that share their loads
  int split_k = 0;         // slices of k that separate blocks sum; the engine's choice is 1
  int split_tiles = 0;     // how many of the last tiles are cut into those slices; 0 is all of them
  Inputs pack = {};        // copied to aligned scratch memory first, even if the engine could do without
  int cluster_k = 0;       // blocks of a cluster that each take a part of k, and add their sums in shared memory
  bool ping_pong = false;  // two sets of `threads` take tiles by turns, so that an epilogue overlaps the next tile
  bool lean = false;       // a block computes one tile and ends, which makes it quick to start
  Inputs split_in_registers = {};  // read as floats by a kernel that multiplies halves, with no pass over it first

  friend constexpr bool operator==(const Policy&, const Policy&) = default;
};

namespace detail {

// No number in a policy but split_tiles may be larger.
inline constexpr int max_policy_number = 4096;

// How many blocks of a cluster share one tile's k, and how many it has in all.
constexpr int cluster_depth(const Policy& policy) { return max(policy.cluster_k, 1); }
constexpr int cluster_size(const Policy& policy) { return policy.cluster.m * policy.cluster.n * cluster_depth(policy); }

// Each lean block of a cluster loads one box of what they share, and a box has at least 8 lines.
constexpr bool has_room_to_share(const Policy& p) {
  return !p.lean || ((p.cluster.n < 4 || p.block.m >= 32) && (p.cluster.m < 4 || p.block.n >= 32));
}

constexpr int consumer_teams(const Policy& policy) { return policy.ping_pong ? 2 : 1; }

// The same kernel for the transposed product.
constexpr Policy transposed(Policy policy) {
  swap_values(policy.block.m, policy.block.n);
  swap_values(policy.threads.m, policy.threads.n);
  swap_values(policy.cluster.m, policy.cluster.n);
  swap_values(policy.pack.a, policy.pack.b);
  swap_values(policy.split_in_registers.a, policy.split_in_registers.b);
  return policy;
}

}  // namespace detail

}  // namespace tilegemm
