// The first thing that a simulated kernel did wrong.
#pragma once

#include <cstdarg>
#include <cstdio>

#include "tilegemm/core/config.hpp"

namespace tilegemm::detail::sim {

struct Fault {
  char cause[224] = "";

  [[nodiscard]] bool happened() const { return cause[0] != 0; }
};

inline thread_local Fault fault;

// The kernel ends as soon as the running thread waits for anything.
__attribute__((format(printf, 1, 2))) inline void report(const char* format, ...) {
  if (fault.happened()) return;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(fault.cause, sizeof fault.cause, format, arguments);
  va_end(arguments);
}

inline void report_misaligned(int bytes) { report("an address is misaligned for an access of %d bytes", bytes); }

inline void require_aligned(uintptr_t address, int bytes) {
  if (address % bytes != 0) report_misaligned(bytes);
}

// Bytes of this value are NaN in every element type.
inline constexpr int poison = 0xFF;

}  // namespace tilegemm::detail::sim
