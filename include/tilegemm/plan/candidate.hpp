// A kernel that the program holds, as its engine and its method describe it. The planner knows neither by name.
#pragma once

#include "tilegemm/core/policy.hpp"
#include "tilegemm/plan/request.hpp"

namespace tilegemm::detail {

struct KernelTraits {
  Target needs;
  Throughput throughput;
  int shared_bytes = 0;
  int blocks_per_sm = 1;
  int teams = 1;  // the tiles that a block works on at once
  int max_k = INT32_MAX;
  bool splits_k = true;
  bool persistent = false;      // its blocks stay, and load their next tile while they store this one
  bool uses_tma = false;        // so its inputs must be mappable, and a cluster can share their loads
  bool k_major_only = false;    // other inputs must be transposed first
  bool streams_output = false;  // its time goes into writing C, straight from registers
};

// The blocks to fit on a multiprocessor, which sets the compiler's register budget.
constexpr int blocks_that_fit(int threads, int registers, int shared_bytes) {
  // Each of four schedulers has its own 16384 registers.
  const int warps = 4 * (16384 / (warp_size * round_up(min(registers, 255), 8)));
  const int by_registers = min(warps, 32) / ceil_div(threads, warp_size);
  return clamp(min(by_registers, 228 * 1024 / (shared_bytes + 1024)), 1, 16);
}

// How fast a kernel was measured to be.
struct Timing {
  double busy = 1;          // the share of its unit's peak rate that the main loop reaches on a full multiprocessor
  double alone = 1;         // the same with a single tile on it
  double tile_clocks = 0;   // that each tile takes from a full multiprocessor besides its steps
  double tile_latency = 0;  // the same for a single tile
};

// A method's own scratch memory: for each matrix of A, B and C, and once.
struct SideBytes {
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
  int64_t state = 0;
};

struct MethodModel {
  // A method with planes always copies each input, into that many matrices of such elements.
  int planes = 0;
  int plane_element_bytes = 0;
  int launches = 1;  // besides the product's, if an input is copied
  // Bytes of memory traffic that count for each byte of a copied input.
  double (*copy_traffic)(const MatrixFacts& input, const Mask& mask, int k) = nullptr;
  SideBytes (*side_bytes)(int rows, int cols) = nullptr;
  const char* description = nullptr;  // for a method with planes
};

struct Candidate {
  Policy policy;
  Timing timing;
  KernelTraits kernel;
  const MethodModel* method = nullptr;
};

}  // namespace tilegemm::detail
