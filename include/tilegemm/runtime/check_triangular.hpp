// Refuses arguments that do not describe a solve, or a product in place.
#pragma once

#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

// A triangle, and the matrix that it works on from the left.
struct InPlaceArguments {
  ErasedView a;
  ErasedView b;
  Options options;
};

// Multiplies a block of A by a block of B, into another block of B.
using ProductCall = Status (*)(const Arguments& arguments);

// With Masked, the products run on the kernels that a masked product of the same views has.
template <class A, class B, bool Masked = false>
using UpdateSignature = typename SignatureFor<View<ValueOf<A>, A::layout, Masked ? Structure::lower : Structure::dense>,
                                              B, B, epilogue::Identity>::Type;

template <bool Report, class A, class B>
constexpr bool check_in_place_types() {
  using T = ValueOf<B>;
  // clang-format off
  TILEGEMM_RULE(A::structure != Structure::dense, "A must be a triangle: a view's lower() or upper()")
  TILEGEMM_RULE((std::is_floating_point_v<RealOf<T>> && sizeof(RealOf<T>) <= 8 && std::is_same_v<ValueOf<A>, T>),
                "solve and multiply_in_place take one element type: float, double, or complex float or double")
  TILEGEMM_RULE((PlainView<B> && !std::is_const_v<typename B::element_type>),
                "B is overwritten, so it must be a plain dense view whose elements are not const")
  return true;
  // clang-format on
}

TILEGEMM_OUTLINE inline Status check_in_place(const InPlaceArguments& arguments, bool planning) {
  const auto& [a, b, options] = arguments;
  const Geometry& ga = a.geometry;
  const Geometry& gb = b.geometry;
  TILEGEMM_TRY(check_geometry(a));
  TILEGEMM_TRY(check_geometry(b));
  if (ga.rows != ga.cols || ga.cols != gb.rows) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "A is %" PRId64 "x%" PRId64 " and B is %" PRId64 "x%" PRId64
                            ": A must be square, with as many rows as B",
                            ga.rows, ga.cols, gb.rows, gb.cols);
  }
  if (ga.batch_count != 1 && ga.batch_count != gb.batch_count) {
    return TILEGEMM_REFUSAL(invalid_argument,
                            "A has %" PRId64 " batches but B has %" PRId64 ": A needs as many, or to be unbatched",
                            ga.batch_count, gb.batch_count);
  }
  if (ga.option == MaskOption::mirror_rest)
    return TILEGEMM_REFUSAL(invalid_argument, "A has mirror_rest, which is for a product's output only");
  if (beta_of(options) != 0) return TILEGEMM_REFUSAL(invalid_argument, "beta must be 0, since B is overwritten");
  TILEGEMM_TRY(check_options(options, b.is_complex));
  if (b.empty()) return {};
  TILEGEMM_TRY(check_output(b, planning));
  if (!planning && options.workspace.bytes() > 0 && options.workspace.data() == nullptr)
    return TILEGEMM_REFUSAL(invalid_argument, "the workspace is a null pointer, but its size is not 0");
  if (alpha_of(options) == 0) return {};
  TILEGEMM_TRY(check_pointer(a, planning));
  return check_apart(a, b);
}

}  // namespace tilegemm::detail
