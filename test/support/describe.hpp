// A product in words, for a test that fails.
#pragma once

#include <ostream>
#include <string>

#include "product.hpp"

namespace support {

std::string describe(const Product& product);

}  // namespace support

namespace tilegemm::detail {

inline std::ostream& operator<<(std::ostream& out, support::Number z) {
  return z.im == 0 ? out << z.re : out << z.re << " + " << z.im << 'i';
}

}  // namespace tilegemm::detail
