// The command lines of the programs that take a shape.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace bench {

inline std::int64_t size_from(const char* text) {
  char* end = nullptr;
  const std::int64_t size = std::strtoll(text, &end, 10);
  if (*end != '\0' || size < 1 || size > INT32_MAX)
    throw std::runtime_error(std::string(text) + " is not a size from 1 to 2147483647");
  return size;
}

}  // namespace bench
