// What BLAS asks to be done to each entry of a matrix, beside its products.
#pragma once

namespace tilegemm::detail {

enum class EntryChange {
  keep_real_part,
  scale,          // by a factor in device memory; a zero keeps even NaN out of the result
  clear_if_zero,  // only that last part of scaling
};

}  // namespace tilegemm::detail
