// The epilogue of a call that names none.
#pragma once

#include "tilegemm/core/options.hpp"

namespace tilegemm::epilogue {

struct Identity {
  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    return x;
  }
};

}  // namespace tilegemm::epilogue
