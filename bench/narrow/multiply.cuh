// The definition of `multiply`, for the files that instantiate it.
#pragma once

#include <tilegemm/narrow.cuh>

#include "calls.hpp"

template <class Scheme>
tilegemm::Status bench::multiply(const NarrowProduct& p) {
  return tilegemm::gemm(Scheme::a(p), Scheme::b(p), Scheme::c(p), p.options);
}
