// The kernels that automatic choice picks from. Each costs compile time in every header-only automatic call.
#pragma once

#include <initializer_list>

#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

inline constexpr int max_entries = 28;

struct Table {
  struct Entry {
    Policy policy = {};
    bool is_fitting = false;        // it pays by fitting sizes that the host knows, so groups do without it
    bool narrows = true;            // if its engine can, which takes half as long again to compile
    bool yields_to_hopper = false;  // code for sm_90a has better ones, and leaves it out
  };

  bool masked = false;
  bool is_simple = false;  // the signature is simple, so the table may have lean kernels
  bool has_heavy_epilogue = false;
  bool is_complete = false;  // if false, the table has only the kernels that are worth their time to compile
  int count = 0;
  Entry entries[max_entries] = {};

  constexpr void add(std::initializer_list<Policy> more, Entry like) {
    for (const Policy& policy : more) {
      like.policy = policy;
      entries[count++] = like;
    }
  }

  constexpr void add(std::initializer_list<Policy> more) { add(more, {}); }

  constexpr void add_dense(std::initializer_list<Policy> more) {
    if (!masked) add(more);
  }

  constexpr void add_fitting(std::initializer_list<Policy> more) {
    if (!masked) add(more, {.is_fitting = true});
  }

  constexpr void add_if_complete(std::initializer_list<Policy> more) {
    if (is_complete) add_fitting(more);
  }

  constexpr void add_lean(std::initializer_list<Policy> most_useful, std::initializer_list<Policy> others) {
    if (is_simple) add(most_useful);
    if (is_simple && is_complete) add(others);
  }

  // Whether it is to leave out the kernels whose products a lean one does nearly as well.
  [[nodiscard]] constexpr bool relies_on_lean() const { return is_simple && !is_complete; }

  constexpr void add_masked(std::initializer_list<Policy> more) {
    if (masked) add(more);
  }
};

}  // namespace tilegemm::detail
