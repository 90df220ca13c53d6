// The epilogue of a call that names none.
#pragma once

#include "tilegemm/core/coord.hpp"
#include "tilegemm/core/link_spec.hpp"

namespace tilegemm::epilogue {

struct Identity {
  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, Coord /*at*/) const {
    return x;
  }
};

}  // namespace tilegemm::epilogue

namespace tilegemm::detail {

template <>
inline constexpr LinkSpec link_spec<epilogue::Identity>{LinkKind::identity};

}  // namespace tilegemm::detail
