// A call with its types erased. With its CallSpec, this is all that the host path knows of it.
#pragma once

#include "tilegemm/core/erased_view.hpp"
#include "tilegemm/core/options.hpp"
#include "tilegemm/core/signature.hpp"

namespace tilegemm::detail {

// A view with its scales and zero points, if it has any. All three have the caller's orientation.
struct ErasedMatrix {
  ErasedView values = {};
  ErasedView scales = {};
  ErasedView zeros = {};
};

// An object that a kernel gets a copy of. By default it is an empty struct.
struct Bytes {
  const void* data = nullptr;
  int size = 1;
  int alignment = 1;
};

// One link of an epilogue. Its kind says which members it has.
struct Link {
  LinkSpec spec;
  Bytes functor = {};  // a user's own functor or op
  Bytes pointee = {};  // the first of a vector's entries or of a reduction's results, or a factor, in device memory
  int64_t batch_stride = 0;
  bool conjugates_factor = false;
  ErasedView view = {};  // the matrix that it adds or writes; for a reduction, the checks describe its results here
  ErasedScales* scales = nullptr;  // that view's scales, if it is quantised
  Complex<double> scale = 1;
  double low = 0;
  double high = 0;
  int state_bytes = 0;
};

// The epilogue's links: the caller's, between those that read and write a quantised or scattered C.
struct Links {
  Link* own = nullptr;
  int own_count = 0;
  Link* first = nullptr;
  Link* last = nullptr;

  [[nodiscard]] int size() const { return own_count + (first != nullptr ? 1 : 0) + (last != nullptr ? 1 : 0); }

  Link& operator[](int i) const {
    if (first != nullptr && i-- == 0) return *first;
    return i < own_count ? own[i] : *last;
  }
};

struct Call {
  ErasedMatrix a;
  ErasedMatrix b;
  ErasedMatrix c;
  Options options;
  Links links = {};
  const ErasedMatrix* odd_b = nullptr;  // the odd columns of an interleaved B, whose even ones are `b`
  bool planning = false;                // nothing is to be accessed, so the pointers may be null
};

}  // namespace tilegemm::detail
