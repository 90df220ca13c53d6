// The kernels that automatic choice picks from. Each costs compile time in every header-only automatic call.
#pragma once

#include <initializer_list>

#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

inline constexpr int max_entries = 26;

struct Table {
  bool masked = false;
  bool is_simple = false;  // so it may have lean kernels
  bool has_heavy_epilogue = false;
  bool is_complete = false;  // or else it has only the kernels that are worth their time to compile
  int count = 0;
  Policy entries[max_entries] = {};
  bool is_fitting[max_entries] = {};

  constexpr void add(std::initializer_list<Policy> more) {
    for (const Policy& entry : more) entries[count++] = entry;
  }

  constexpr void add_dense(std::initializer_list<Policy> more) {
    if (!masked) add(more);
  }

  // These pay by fitting sizes that the host knows, so groups do without them.
  constexpr void add_fitting(std::initializer_list<Policy> more) {
    for (size_t i = 0; !masked && i < more.size(); ++i) is_fitting[count + i] = true;
    add_dense(more);
  }

  constexpr void add_lean(std::initializer_list<Policy> most_useful, std::initializer_list<Policy> others) {
    if (is_simple) add(most_useful);
    if (is_simple && is_complete) add(others);
  }

  // Whether it is to have the kernels whose products a lean one does nearly as well.
  [[nodiscard]] constexpr bool needs_persistent() const { return is_complete || !is_simple; }

  constexpr void add_masked(std::initializer_list<Policy> more) {
    if (masked) add(more);
  }
};

}  // namespace tilegemm::detail
