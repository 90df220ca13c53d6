// Complex products are the plain method's, with four real instructions in place of each one. They are emulated by the
// modular method.
#pragma once

#include "tilegemm/method/methods.cuh"

namespace tilegemm::detail {

// clang-format off
template <class Real>
struct PlainKernels<Complex<Real>> {
  // A step loads as many bytes in either precision.
  static constexpr int k = 64 / bytes_of<Real>;

  static constexpr void add(Table& table, Math /*math*/) {
    table.add({mma_tile({64, 64, k}, 4), mma_tile({32, 32, k}, 4), simt_tile({4 * k, 64, 8}, {}, 2)});
    table.add_fitting({mma_tile({64, 8, 2 * k}, 4), mma_tile({16, 16, 8}, 2, {8, 4})});
    table.add_dense({mma_tile({16, 64, k}, 4)});
  }
};

template <class Real> struct MethodRow<Complex<Real>, Math::native>   : std::type_identity<PlainMethod> {};
template <class Real> struct MethodRow<Complex<Real>, Math::emulated> : std::type_identity<ModularMethod<Complex<Real>>> {};
// clang-format on

}  // namespace tilegemm::detail
