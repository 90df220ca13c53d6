// What the cost model knows of the hardware. The costs were fitted on an H100; on another GPU only the peak rates, the
// bandwidth and the number of multiprocessors change.
#pragma once

namespace tilegemm::detail::costs {

// Clocks for each:
inline constexpr double launch = 6400;       // kernel before the product
inline constexpr double reduction = 4700;    // kernel after a split
inline constexpr double slice = 9.5;         // slice that it adds
inline constexpr double masked_tile = 2200;  // tile under masks that the TMA loads
inline constexpr double request = 2.6;       // request to L2 for 128 bytes
inline constexpr double partial_store =
    0.36;                                     // partial sum of a persistent block, where no other block hides its store
inline constexpr double stored_byte = 0.026;  // byte of C, likewise
inline constexpr double unaligned_word = 0.084;   // unaligned input element of 4 or 8 bytes
inline constexpr double unaligned_pair = 0.011;   // the same of 2 bytes, if they come in pairs
inline constexpr double unaligned_half = 0.1;     // and if they do not
inline constexpr double unaligned_wait = 380;     // step that waits for those, which no asynchronous copy moves
inline constexpr double narrow_wait = 120;        // step that starts narrow asynchronous copies
inline constexpr double unaligned_store = 0.03;   // element of C that is stored singly
inline constexpr double persistent_store = 0.19;  // the same by a persistent block
inline constexpr double streamed_store = 0.41;    // and by a kernel that streams its output

// Factors on the time of:
inline constexpr double straddled_line = 1.24;   // a request that straddles cache lines
inline constexpr double straddled_sector = 1.6;  // one that straddles sectors too
inline constexpr double masked_request = 1.15;   // one under masks, where neighbours ask for different lines
inline constexpr double copy_request = 0.67;     // one from cp.async and not the TMA
inline constexpr double masked_cluster = 1.12;   // a cluster under masks, whose blocks wait at each other's diagonals

// Bytes of memory traffic that count for each byte of:
inline constexpr double partial_traffic = 1.03;  // partial sums, which mostly stay in L2

// The share of the memory's peak that is reached.
inline constexpr double bandwidth = 0.95;

}  // namespace tilegemm::detail::costs
