// Sixteen bytes of 16-bit elements from any address. No asynchronous copy moves less than 4 bytes, and single loads
// cost ten instructions each, so the run is cut out of the two aligned words that hold it.
#pragma once

#include "tilegemm/arch/memory.cuh"
#include "tilegemm/arch/scalar.cuh"

namespace tilegemm::detail {

class UnalignedRun {
  using Words = Run<uint32_t, 4>;

 public:
  // Loads the first `bytes` at `from`, unless that would touch memory outside [begin, end).
  TILEGEMM_DEVICE void load(const void* from, int bytes, const void* begin, const void* end) {
    skipped_ = static_cast<int>(reinterpret_cast<uintptr_t>(from) % vector_bytes);
    const auto* const first = reinterpret_cast<const uint32_t*>(static_cast<const char*>(from) - skipped_);
    const bool straddles = skipped_ + bytes > vector_bytes;
    loaded_ = bytes <= 0 || (first >= begin && first + (straddles ? 8 : 4) <= end);
    bytes_ = bytes;
    if (loaded_ && bytes > 0) words_[0] = arch::load_run<4>(first);
    if (loaded_ && straddles) words_[1] = arch::load_run<4>(first + 4);
  }

  [[nodiscard]] TILEGEMM_DEVICE bool loaded() const { return loaded_; }

  // The bytes, and zeros after them.
  [[nodiscard]] TILEGEMM_DEVICE Words value() const {
    auto words = arch::same_bits<Run<uint32_t, 8>>(words_);
    TILEGEMM_UNROLL
    for (int i = 0; i < 6; ++i) words[i] = (skipped_ & 8) != 0 ? words[i + 2] : words[i];
    TILEGEMM_UNROLL
    for (int i = 0; i < 5; ++i) words[i] = (skipped_ & 4) != 0 ? words[i + 1] : words[i];
    Words run;
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) {
      const uint64_t pair = uint64_t{words[i + 1]} << 32U | words[i];
      run[i] = static_cast<uint32_t>(pair >> (skipped_ & 2) * 8) & arch::low_bits(8 * bytes_ - 32 * i);
    }
    return run;
  }

 private:
  Words words_[2] = {};
  int skipped_ = 0;
  int bytes_ = 0;
  bool loaded_ = false;
};

}  // namespace tilegemm::detail
