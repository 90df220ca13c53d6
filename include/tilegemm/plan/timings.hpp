// What the cost model knows of a GPU. `./run fit` measures these numbers and writes them to fitted.hpp.
#pragma once

#include "tilegemm/core/policy.hpp"

namespace tilegemm::detail {

struct Costs {
  // The first group are the clocks for each of these things:
  double call = 1500;           // product, however small
  double block = 4;             // block that starts at once
  double late_start = 350;      // product whose blocks leave no room for the next one's to start early
  double launch = 7000;         // kernel before the product
  double reduction = 5000;      // kernel after a split
  double slice = 5;             // slice that it adds
  double partial_sum = 0.2;     // sum that a block stores for it
  double partial_tile = 2000;   // tile whose partial sums bypass the TMA
  double cluster = 15;          // pair of blocks in a cluster
  double cluster_start = 100;   // further block of a cluster that starts anew for each tile
  double shared_start = 200;    // product whose blocks must meet before they share loads
  double lean_block = 10;       // lean block of the TMA, which the whole GPU starts no faster
  double staged_exit = 300;     // tile of such a block that does not leave straight from registers
  double staged_read = 200;     // the same if it reads C
  double cluster_sum = 700;     // sum over a cluster
  double exchanged_sum = 0.3;   // sum that a block hands to its cluster
  double load_latency = 700;    // load, over the stages that wait for it
  double tma_latency = 400;     // the same through the TMA, besides its requests
  double box = 90;              // box that a producer asks the TMA for
  double delivery = 1.4;        // 128 bytes that the TMA writes to a block, whichever block asked
  double request = 1.5;         // request for 128 bytes, from the multiprocessor's time
  double l2_request = 0.03;     // the same from all of L2's
  double ragged_tile = 300;     // tile of the TMA whose rows are not whole lines
  double hot_tma = 2;           // block that reads the same line as the others, through the TMA
  double hot_copy = 5;          // the same through cp.async
  double hot_part = 0.7;        // more, for each row that is only a part of a sector
  double narrow_load = 0.08;    // input element that is loaded singly
  double shifted_load = 0.17;   // the same of 16 bits, which no asynchronous copy moves
  double narrow_wait = 0.1;     // the same straight into a register
  double narrow_alone = 0.1;    // the same to shared memory, with no other block to hide it
  double moved_element = 0.2;   // input element of a kernel that loads no other way
  double unstaged_byte = 0.04;  // byte that a block loads straight into registers
  double unstaged_miss = 0.06;  // the same from memory
  double read_byte = 0.03;      // byte of C or of an epilogue's view that a block reads
  double read_latency = 500;    // tile that waits for those, where no producer fetches them
  double masked_tile = 1000;    // tile of the TMA that crosses a diagonal
  double masked_element = 0.1;  // element on a diagonal that threads load
  double masked_half = 1;       // the same of 16 bits

  // The rest are factors on these things:
  double straddled_line = 1.25;  // a request that straddles cache lines
  double straddled_sector = 2;   // one that straddles sectors too
  double copy_request = 0.75;    // one from cp.async and not the TMA
  double straddled_store = 0.4;  // the bytes of a C whose rows straddle sectors, for what L2 fetches of it
  double streamed_read = 0.8;    // the bytes of an epilogue's view, for what a streaming kernel waits besides
  double unshifted_read = 1;     // the same of C, if its rows straddle lines and are not shifted
  double copy_traffic = 1;       // the bytes that copying an input moves
  double partial_traffic = 1.2;  // the bytes of partial sums
  double first_fill = 0.7;       // L2's time for the first wave's stages, for what its first step waits
  double first_hot = 0.5;        // the same of the most wanted line's queue
  double pass = 0.5;             // a tile's latency, for each further pass of a kernel that shifts rows
  double bandwidth = 0.85;       // the memory's peak
  double overlap = 0.25;         // the lesser of two limits, as it adds to the greater
  double memory_overlap = 0.2;   // the same where one is the memory's
};

// Estimates for calls with heavy epilogues, which `./run fit` does not sample.
inline constexpr double epilogue_instruction_clocks = 0.014;  // for each entry; the peak rate is 1/128
inline constexpr double ping_pong_l2_share = 2.0 / 3;  // its loads never pause, and come no faster than a wide tile's
// Over a long k its blocks drift apart, and then miss in L2 what lockstep would have shared.
inline constexpr double ping_pong_drift = 1.25;

// Estimates for an input that the loader gathers, which `./run fit` does not sample either.
inline constexpr double gathered_row_clocks = 5;    // of the warps that copy, for each 128 bytes
inline constexpr double gathered_term_clocks = 10;  // the same where k is gathered, and each step looks its rows up
inline constexpr double gathered_row_share = 0.1;   // of those, that the multiplications lose

// A lean kernel stores floats in halves of sectors, which costs this much more than their bytes. `./run fit` samples
// 16-bit inputs only with a 16-bit C, so their timings leave that out.
inline constexpr double lean_float_store = 0.6;

// The most that Timing::bandwidth counts for inputs that threads copy from memory: that of the thin tiles, which are
// fitted to such products. A wider tile's comes from writing C, and it reads no faster than they do.
inline constexpr double copied_bandwidth = 0.93;

// At the power limit, time follows energy. A wgmma tile of 192 columns or fewer moves more data for each product than
// one of 256, and `./run sustained` shows what that costs.
inline constexpr double narrow_tile_energy = 0.06;
// A product this short may run alone, below the limit.
inline constexpr double unthrottled_clocks = 3e5;

// How fast a kernel is.
struct Timing {
  double busy = 0.8;           // the share of its unit's peak rate that the main loop reaches on a full multiprocessor
  double alone = 0.5;          // the same with a single tile on one that could hold more
  double tile_clocks = 500;    // what each tile takes from a full multiprocessor besides its steps
  double tile_latency = 2000;  // what a single tile waits besides
  double output_clocks = 0.1;  // for each element of C
  double narrow_clocks = 0.3;  // more, if it is stored singly
  double bandwidth = 1;        // a factor on that of Costs
};

// Inputs whose kernels are alike.
enum class Inputs { bits16, f32, f64, c32, c64, bytes, weights, widened };

// What tells the tables' entries apart.
struct KernelKey {
  Inputs inputs;
  Engine engine;
  Math math;
  Policy::Block block;
  int threads;
  int stages;
  bool lean;
  int variant;
  friend bool operator==(const KernelKey&, const KernelKey&) = default;
};

struct TimedKernel {
  KernelKey key;
  Timing timing;
};

struct Calibration {
  int sm;
  const char* gpu;
  Costs costs;
  const TimedKernel* kernels;
  int count;
};

}  // namespace tilegemm::detail
