// Plans and runs a call's steps on libtilegemm.so.
#pragma once

#include "call.hpp"

namespace drop_in {

struct Estimate {
  double clocks = 0;  // of the products, which leaves out what is done in place
  int64_t scratch_bytes = 0;
  bool is_emulated = false;
};

struct Means {
  int32_t math = TILEGEMM_NATIVE;
  bool is_batch_invariant = false;
  bool keeps_to_workspace = false;  // or else scratch memory comes from the library's pool
};

// Neither changes anything unless it returns Verdict::served or Verdict::failed.
Verdict plan_steps(const Call& call, Means means, Estimate& estimate);
Verdict run_steps(const Call& call, Means means);

}  // namespace drop_in
