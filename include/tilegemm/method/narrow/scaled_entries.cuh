// A narrow input as a repair reads it: each entry dequantised in double, where no scale overflows.
#pragma once

#include "tilegemm/tile/block_scales.cuh"
#include "tilegemm/tile/repair.cuh"

namespace tilegemm::detail {

// Its sizes count elements, and its strides bytes.
template <class F, Major M, bool Gathered = false>
struct ScaledEntries : EntriesOf<uint8_t, M, Gathered> {
  BlockScales<F> scales;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a repair takes its inputs as templates
  [[nodiscard]] TILEGEMM_DEVICE double at(int batch, int64_t line, int k) const {
    using Code = typename F::Element;
    if (Gathered && this->line(batch, line) == nullptr) return 0;
    const int code = M == Major::k ? code_at<Code>(this->line(batch, line), k)
                                   : code_at<Code>(this->of_batch(batch) + k * this->ld, line);
    return (double{Codes<Code>::decode(code)} - scales.zero(batch, line, k)) * scales.scale(batch, line, k);
  }

  static TILEGEMM_DEVICE bool may_spoil() { return true; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

}  // namespace tilegemm::detail
