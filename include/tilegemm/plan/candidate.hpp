// A kernel that the program holds, as its engine and its method describe it. The planner knows neither by name.
#pragma once

#include "tilegemm/core/policy.hpp"
#include "tilegemm/plan/request.hpp"

namespace tilegemm::detail {

struct Candidate;

// The most tiles that one kernel offers for a product.
inline constexpr int max_shapes = 16;

// The blocks of a cluster that shares k divide a tile's rows in multiples of this.
inline constexpr int cluster_share_rows = 4;

struct KernelTraits {
  Target needs;
  Throughput throughput;
  int shared_bytes = 0;
  int blocks_per_sm = 1;
  int teams = 1;  // the tiles that a block works on at once
  int max_k = INT32_MAX;
  bool splits_k = true;
  bool sums_in_clusters = true;
  bool persistent = false;          // its blocks stay, and load their next tile while they store this one
  bool staggers = false;            // with a fused sink, its two warpgroups take turns if the stages hold a whole tile
  bool uses_tma = false;            // so its inputs must be mappable
  bool shares_loads = false;        // it may gain from a cluster whose blocks do
  bool k_major_only = false;        // other inputs must be transposed first
  bool loads_anywhere = false;      // even so, its k may begin at any element
  bool streams_output = false;      // its time goes into writing C, straight from registers
  bool swapped = false;             // its instruction's rows are C's columns
  bool loads_to_registers = false;  // and not to shared memory
  bool needs_l1 = false;            // which shares its room with shared memory
  bool moves_elements = false;      // one at a time, so alignment makes no difference to it
  bool reads_interleaved = false;   // a B whose rows in memory are its lines
  bool takes_indexed = true;        // inputs that are grouped or gathered
  // If it can give its sums to a fused sink: the strips begin at multiples of this in its tile, and n = 0 is its width.
  Policy::Grid strips = {};
  // For a kernel whose tile is a run-time value: writes the ones worth trying, and returns how many.
  int (*shapes)(const Candidate& entry, const Request& request, int multiprocessors, Candidate* shapes) = nullptr;

  [[nodiscard]] constexpr bool makes_strips() const { return strips.m > 0; }
  // Along k a group must begin with a row of memory, unless the kernel loads from anywhere.
  [[nodiscard]] constexpr bool takes(Cut cut, bool indexed) const {
    return (takes_indexed || !indexed) && (cut != Cut::k || !k_major_only || loads_anywhere);
  }
};

// Whether a kernel that streams its output moves each row's columns to where cache lines begin. Rows that begin alike
// are `classes` apart, and A's must then be as easy to load.
TILEGEMM_HOST_DEVICE constexpr bool can_shift_rows(Major a, int rows, int cols, int tile_cols, int classes) {
  return (a == Major::k || classes == 1) && rows >= 64 * classes && cols >= 4 * tile_cols;
}

// The blocks to fit on a multiprocessor, which sets the compiler's register budget.
constexpr int blocks_that_fit(int threads, int registers, int shared_bytes) {
  // Each of four schedulers has its own 16384 registers.
  const int warps = 4 * (16384 / (warp_size * round_up(min(registers, 255), 8)));
  const int by_registers = min(warps, 32) / ceil_div(threads, warp_size);
  return clamp(min(by_registers, 228 * 1024 / (shared_bytes + 1024)), 1, 16);
}

// A method's own scratch memory: for each matrix of A, B and C, and once.
struct SideBytes {
  int64_t a = 0;
  int64_t b = 0;
  int64_t c = 0;
  int64_t state = 0;
  int64_t sums = 0;  // for each matrix of C, in place of partial sums
};

struct MethodModel {
  // A method with planes always copies each input, into that many matrices of such elements.
  int planes = 0;
  int plane_element_bytes = 0;
  bool planes_along_k = false;  // or else in the input's own order
  int launches = 1;             // besides the product's, if an input is copied
  int passes = 1;               // a tile is so many works, which go to different blocks
  // Bytes of memory traffic that count for each byte of a copied input.
  double (*copy_traffic)(const MatrixFacts& input, const Mask& mask, int k) = nullptr;
  SideBytes (*side_bytes)(int rows, int cols) = nullptr;
  const char* description = nullptr;  // for a method with planes
};

struct Candidate {
  Policy policy;
  KernelTraits kernel;
  const MethodModel* method = nullptr;
  int entry = -1;  // in the call's table; -1 if its kernel is left out
};

}  // namespace tilegemm::detail
