// Refuses arguments that do not describe a solve, or a product in place.
#pragma once

#include "tilegemm/runtime/check.hpp"

namespace tilegemm::detail {

// A triangle, and the matrix that it works on from the left.
struct InPlaceArguments {
  ErasedView a;
  ErasedView b;
  Options options;
};

enum class InPlace { solve, multiply };

// The signature of the products of a block of A and a block of B, into another block of B. If `masked`, they run on the
// kernels that a masked product of the same views has.
constexpr Signature update_signature(const ViewSpec& a, const ViewSpec& b, bool masked = false) {
  return signature_of({{a.format, a.layout, masked ? Structure::lower : Structure::dense}, b, b});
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
  TILEGEMM_TRY(refuse_invariance(options));
  if (b.empty()) return {};
  TILEGEMM_TRY(check_output(b, planning));
  if (!planning && options.workspace.bytes() > 0 && options.workspace.data() == nullptr)
    return TILEGEMM_REFUSAL(invalid_argument, "the workspace is a null pointer, but its size is not 0");
  if (alpha_of(options) == 0) return {};
  TILEGEMM_TRY(check_pointer(a, planning));
  return check_apart(a, b);
}

}  // namespace tilegemm::detail
