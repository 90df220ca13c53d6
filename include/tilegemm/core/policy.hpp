// Policies: the compile-time description of a kernel.
#pragma once

#include <cstdio>
#include <string>

namespace tilegemm {

enum class Engine {
  simt,     // fused multiply-adds on the CUDA cores
  mma,      // the tensor cores, a warp at a time
  wgmma,    // Hopper's tensor cores, a warpgroup at a time, fed by the tensor memory accelerator
  small_k,  // B stays in registers and C streams out; for k up to block.k
};

enum class Math {
  native,    // no input is rounded
  tf32,      // float inputs are rounded to 11 significant bits
  emulated,  // float accuracy from three half-precision products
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

  Engine engine = Engine::simt;
  Math math = Math::native;
  Block block = {};   // the tile of C that a block computes, and the depth of one step
  Grid threads = {};  // the threads that share the tile; m spans its rows
  int vector = 0;     // elements per global load
  int stages = 0;     // steps that shared memory holds
  Grid cluster = {};  // blocks that share their loads
  int split_k = 0;    // slices of k that separate blocks sum; the engine's choice is 1

  friend constexpr bool operator==(const Policy&, const Policy&) = default;
};

namespace detail {

inline const char* name_of(Engine engine) {
  constexpr const char* names[] = {"simt", "mma", "wgmma", "small_k"};
  return names[static_cast<int>(engine)];
}

}  // namespace detail

// The policy as an initializer that can be pasted into a program.
inline std::string to_string(const Policy& p) {
  constexpr const char* maths[] = {"native", "tf32", "emulated"};
  char text[320];
  std::snprintf(text, sizeof text,
                "{.engine = tg::Engine::%s, .math = tg::Math::%s, .block = {%d, %d, %d}, .threads = {%d, %d}, "
                ".vector = %d, .stages = %d, .cluster = {%d, %d}, .split_k = %d}",
                detail::name_of(p.engine), maths[static_cast<int>(p.math)], p.block.m, p.block.n, p.block.k,
                p.threads.m, p.threads.n, p.vector, p.stages, p.cluster.m, p.cluster.n, p.split_k);
  return text;
}

namespace detail {

// nvcc cannot launch a kernel template that takes a Policy value, so kernels take this type. Clusters and split_k are
// run-time values: policies that differ only in them share a kernel.
template <Engine E, Math M, int BlockM, int BlockN, int BlockK, int ThreadsM, int ThreadsN, int Vector, int Stages>
struct FixedPolicy {
  static constexpr Policy value{E, M, {BlockM, BlockN, BlockK}, {ThreadsM, ThreadsN}, Vector, Stages};
};

// The FixedPolicy of P::value.
template <class P>
using Fixed = FixedPolicy<P::value.engine, P::value.math, P::value.block.m, P::value.block.n, P::value.block.k,
                          P::value.threads.m, P::value.threads.n, P::value.vector, P::value.stages>;

}  // namespace detail
}  // namespace tilegemm
