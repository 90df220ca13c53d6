// What the cost model knows of the hardware. The costs were fitted on an H100; on another GPU only the peak rates, the
// bandwidth and the number of multiprocessors change.
#pragma once

#include "tilegemm/core/policy_defaults.hpp"

namespace tilegemm::detail {

namespace costs {

// Clocks for each:
inline constexpr double launch = 6400;           // kernel before the product
inline constexpr double reduction = 4700;        // kernel after a split
inline constexpr double slice = 9.5;             // slice that it adds
inline constexpr double masked_tile = 2200;      // wgmma tile under masks
inline constexpr double request = 2.6;           // request to L2 for 128 bytes
inline constexpr double partial_store = 0.36;    // partial sum on wgmma, where no other block hides its store
inline constexpr double wgmma_byte = 0.026;      // byte of C, likewise
inline constexpr double unaligned_word = 0.084;  // unaligned input element of 4 or 8 bytes
inline constexpr double unaligned_pair = 0.011;  // the same of 2 bytes, if they come in pairs
inline constexpr double unaligned_half = 0.1;    // and if they do not
inline constexpr double unaligned_wait = 380;    // step that waits for those, which no asynchronous copy moves
inline constexpr double narrow_wait = 120;       // step that starts narrow asynchronous copies
inline constexpr double unaligned_store = 0.03;  // element of C that is stored singly
inline constexpr double wgmma_store = 0.19;      // the same on wgmma
inline constexpr double small_k_store = 0.41;    // and on small_k, which does not stage its output

// Factors on the time of:
inline constexpr double split_line = 1.24;      // a request that straddles cache lines
inline constexpr double split_sector = 1.6;     // one that straddles sectors too
inline constexpr double masked_request = 1.15;  // one under masks, where neighbours ask for different lines
inline constexpr double copy_request = 0.67;    // one from cp.async and not the TMA
inline constexpr double masked_cluster = 1.12;  // a cluster under masks, whose blocks wait at each other's diagonals
inline constexpr double idle_splitting = 0.4;   // splitting, for threads that have no entries

// Bytes of memory traffic that count for each byte of:
inline constexpr double copy_traffic = 1.9;      // a packed input
inline constexpr double split_traffic = 2.1;     // an input that is split into halves
inline constexpr double partial_traffic = 1.03;  // partial sums, which mostly stay in L2

// The share of the memory's peak that is reached.
inline constexpr double bandwidth = 0.95;

}  // namespace costs

// Multiply-adds per clock of one multiprocessor.
inline double peak_rate(const Policy& policy, Element in, int sm) {
  const bool datacentre = sm == 80 || sm == 90 || sm == 100;
  const double fp64 = !datacentre ? 2 : sm == 80 ? 32 : 64;
  if (policy.engine == Engine::simt) return in == Element::f64 ? fp64 : sm <= 80 ? 64 : 128;
  if (accumulator_bytes(policy, in) == 8) return sm == 80 || sm == 90 ? 2 * fp64 : fp64;
  // Hopper's full rate is wgmma's alone.
  const double half = policy.engine == Engine::wgmma ? 2048 : sm == 90 || sm == 100 ? 1280 : sm == 80 ? 1024 : 512;
  return half / (policy.math == Math::tf32 ? 2 : policy.math == Math::emulated ? 3 : 1);
}

}  // namespace tilegemm::detail
