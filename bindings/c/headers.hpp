// The headers that kernels are compiled from. The build puts their text in the library.
#pragma once

#include <span>

namespace tilegemm::detail {

struct Header {
  const char* name;
  const char* text;
};

std::span<const Header> embedded_headers();

}  // namespace tilegemm::detail
