// The kernels that automatic choice picks from. Each costs compile time in every automatic call.
#pragma once

#include <initializer_list>

#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

struct Table {
  bool masked = false;
  bool has_heavy_epilogue = false;
  int count = 0;
  Policy entries[24] = {};

  constexpr void add(std::initializer_list<Policy> more) {
    for (const Policy& entry : more) entries[count++] = entry;
  }

  constexpr void add_dense(std::initializer_list<Policy> more) {
    if (!masked) add(more);
  }

  constexpr void add_masked(std::initializer_list<Policy> more) {
    if (masked) add(more);
  }
};

}  // namespace tilegemm::detail
