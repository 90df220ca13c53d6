// The kernels that automatic choice picks from. Each costs compile time in every automatic call.
#pragma once

#include <initializer_list>

#include "tilegemm/plan/candidate.hpp"

namespace tilegemm::detail {

enum class Serves { all, dense };

struct TableEntry {
  Policy policy = {};
  Timing timing = {};
  Serves serves = Serves::all;
};

struct Table {
  bool masked = false;
  int count = 0;
  TableEntry entries[20] = {};

  constexpr void add(std::initializer_list<TableEntry> more) {
    for (const TableEntry& entry : more) {
      if (!masked || entry.serves == Serves::all) entries[count++] = entry;
    }
  }
};

}  // namespace tilegemm::detail
