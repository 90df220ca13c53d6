// Ends a test with the message of a call that failed.
#pragma once

#include <tilegemm/core/status.hpp>

#include "catch.hpp"

namespace support {

inline void require_ok(const tilegemm::Status& status) {
  INFO(status.message());
  REQUIRE(status.ok());
}

}  // namespace support
