// The kinds of arithmetic that a call may permit. method/methods.hpp says which method serves each.
#pragma once

namespace tilegemm {

enum class Math {
  native,        // no input is rounded
  tf32,          // float inputs are rounded to 11 significant bits
  emulated,      // float or double accuracy from several products of narrower numbers
  fp8_fast_sum,  // FP8 sums may stay in the tensor cores, which keep about 14 bits
};

}  // namespace tilegemm
