// A kernel that a call may run, as its engine and its method describe it. The planner knows neither by name.
#pragma once

#include "tilegemm/core/kernel_spec.hpp"
#include "tilegemm/plan/buffers.hpp"
#include "tilegemm/plan/request.hpp"

namespace tilegemm::detail {

struct Candidate;
class Device;
class Piece;
struct PieceInput;

// A window of C that is to go through scratch memory at once.
struct PieceSize {
  const Candidate& candidate;
  const Request& request;
  int rows;
  int cols;
};

using AddBuffers = void (*)(Buffers& buffers, const PieceSize& piece);

// The most tiles that one kernel offers for a product.
inline constexpr int max_shapes = 32;

struct KernelTraits {
  Target needs;
  Throughput throughput;
  int threads = 0;
  int shared_bytes = 0;
  int blocks_per_sm = 1;
  int teams = 1;  // the tiles that a block works on at once
  int max_k = INT32_MAX;
  int variant = 0;  // tells apart the kernels of one policy whose speeds differ
  // Not 0 if each sum takes its terms in the order of k. Kernels with the same number and throughput then give the same
  // bits, whatever their tiles.
  int sum_order = 0;
  bool splits_k = true;
  bool sums_in_clusters = true;
  bool persistent = false;          // its blocks stay, and load their next tile while they store this one
  bool staggers = false;            // with a fused sink, its two warpgroups take turns if the stages hold a whole tile
  bool uses_tma = false;            // its inputs must then fit a tensor map
  bool shares_loads = false;        // it may gain from a cluster whose blocks share their loads
  bool k_major_only = false;        // other inputs must be transposed first
  bool loads_anywhere = false;      // even so, its k may begin at any element
  bool streams_output = false;      // its time goes into writing C, straight from registers
  bool swapped = false;             // its instruction's rows are C's columns
  bool loads_to_registers = false;  // its inputs bypass shared memory
  bool loads_unaligned = false;     // it loads unaligned inputs as fast as aligned ones
  bool needs_l1 = false;            // it needs the L1 cache, which shares its room with shared memory
  bool moves_elements = false;      // it loads one element at a time, so alignment makes no difference to it
  bool reads_interleaved = false;   // it can read an interleaved B in place, if B's rows in memory are its lines
  bool takes_indexed = true;        // it takes inputs that are grouped or gathered
  std::uint8_t register_exit_cols = 0;  // a lean tile up to this width goes to C straight from registers
  // If it can give its sums to a fused sink: the strips begin at multiples of this in its tile, and n = 0 is its width.
  Policy::Grid strips = {};
  // For a kernel whose tile is a run-time value: writes the ones worth trying, and returns how many.
  int (*shapes)(const Candidate& entry, const Request& request, int multiprocessors, Candidate* shapes) = nullptr;
  AddBuffers add_buffers = nullptr;

  [[nodiscard]] constexpr bool makes_strips() const { return strips.m > 0; }
  // Along k a group must begin with a row of memory, unless the kernel loads from anywhere.
  [[nodiscard]] constexpr bool takes(Cut cut, bool indexed) const {
    return (takes_indexed || !indexed) && (cut != Cut::k || !k_major_only || loads_anywhere);
  }
};

// What runs before and after a method on each piece, for a kind of view or of epilogue.
struct Pass {
  AddBuffers add_buffers = nullptr;
  void (*before)(Piece& piece, Device& device) = nullptr;  // may point the piece at other inputs and outputs
  void (*after)(const Piece& piece, Device& device) = nullptr;
};

// What the planner and a call need of a method. method/methods.hpp has the rest of its contract.
struct MethodModel {
  // A method with planes always copies each input, into that many matrices of such elements.
  int planes = 0;
  int plane_element_bytes = 0;
  bool planes_along_k = false;  // or else in the input's own order
  int launches = 1;             // besides the product's, if an input is copied
  int passes = 1;               // a tile is so many works, which go to different blocks
  // Bytes of memory traffic that count for each byte of a copied input.
  double (*copy_traffic)(const MatrixFacts& input, const Mask& mask, int k) = nullptr;
  void (*enqueue)(const Piece& piece, Device& device) = nullptr;
  // The rest is for a method with planes.
  int64_t (*side_bytes)(int lines, int k) = nullptr;  // the scales and other data that go with one matrix's planes
  AddBuffers add_buffers = nullptr;
  void (*enqueue_planes)(const PieceInput& input, Device& device) = nullptr;  // for `prepare`
  // The FP64 instructions for each entry, which count only where that unit is slow.
  int fp64_per_input = 0;
  int fp64_per_output = 0;
  const char* description = nullptr;
  const MethodModel* in_registers = nullptr;  // stands in for this one where a policy has the kernel split an input
};

inline constexpr int max_passes = 3;

struct Candidate {
  Policy policy;
  KernelTraits kernel;
  const MethodModel* method = nullptr;
  int entry = -1;  // in the call's table; -1 if its kernel is left out
  KernelSpec spec = {};
  const Pass* passes[max_passes] = {};  // the outermost first

  [[nodiscard]] bool sums_in_order() const { return kernel.sum_order != 0 && method->planes == 0; }

  // Whether the kernel can load that input through its index.
  [[nodiscard]] bool gathers(const MatrixFacts& input) const {
    return input.gatherable && (input.is_b ? spec.signature.gathers_b : spec.signature.gathers_a);
  }

  // The method that says how that input is copied.
  [[nodiscard]] const MethodModel& method_for(const MatrixFacts& input) const {
    return (input.is_b ? policy.split_in_registers.b : policy.split_in_registers.a) ? *method->in_registers : *method;
  }
};

}  // namespace tilegemm::detail
