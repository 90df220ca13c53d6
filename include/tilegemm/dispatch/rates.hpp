// What the cost model knows of the hardware. The costs were fitted on an H100; on another GPU only the peak rates, the
// bandwidth and the number of multiprocessors change.
#pragma once

#include "tilegemm/core/policy_defaults.hpp"

namespace tilegemm::detail {

namespace costs {

// Clocks for each:
inline constexpr double launch = 6400;           // kernel before the product
inline constexpr double reduction = 4400;        // kernel after a split
inline constexpr double masked_tile = 2500;      // wgmma tile under masks
inline constexpr double request = 2;             // request to L2, when all multiprocessors make them
inline constexpr double partial_store = 0.11;    // partial sum
inline constexpr double unaligned_word = 0.12;   // unaligned input element of 4 or 8 bytes
inline constexpr double unaligned_pair = 0.022;  // the same of 2 bytes, if they come in pairs
inline constexpr double unaligned_half = 0.12;   // and if they do not
inline constexpr double unaligned_wait = 390;    // step that waits for those, which no asynchronous copy moves
inline constexpr double unaligned_store = 0.03;  // element of C that is stored singly
inline constexpr double wgmma_store = 0.17;      // the same on wgmma, where no other block hides it
inline constexpr double small_k_store = 0.22;    // and on small_k, which does not stage its output

// Factors on the time of:
inline constexpr double lone_request = 0.34;    // a request, when few multiprocessors make them
inline constexpr double masked_request = 1.4;   // one under masks, where neighbours ask for different lines
inline constexpr double copy_request = 0.58;    // one from cp.async and not the TMA
inline constexpr double masked_cluster = 1.12;  // a cluster under masks, whose blocks wait at each other's diagonals

// Bytes of memory traffic that count for each byte of:
inline constexpr double tile_traffic = 1.19;    // C, unless it is written in long rows
inline constexpr double copy_traffic = 2.5;     // a packed input
inline constexpr double split_traffic = 2;      // an input that is split into halves
inline constexpr double partial_traffic = 1.4;  // partial sums, which mostly stay in L2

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
