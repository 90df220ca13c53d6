// Refuses a call that asks for batch invariance but could not keep it.
#pragma once

#include "tilegemm/runtime/program.hpp"

namespace tilegemm::detail {

// A compiler may fuse a product with the addition after it in one kernel and not in another. That changes no bit only
// if the product is exact.
inline Status check_roundings(const Arguments& arguments) {
  const auto is_exact = [](double factor) { return factor == 0 || factor == 1 || factor == -1; };
  const auto check_sum = [](bool are_terms_exact) -> Status {
    if (are_terms_exact) return {};
    return TILEGEMM_REFUSAL(unsupported,
                            "with batch_invariant nothing may be added to a scaled or activated value, and what is "
                            "added must have the factor 1 or -1: look at alpha, beta and the order of the epilogue");
  };
  bool is_product = !is_exact(arguments.options.alpha);
  if (arguments.options.beta != 0) TILEGEMM_TRY(check_sum(!is_product && is_exact(arguments.options.beta)));
  for (int i = 0; i < arguments.links.size(); ++i) {
    using enum LinkKind;
    const Link& link = arguments.links[i];
    const LinkKind kind = link.spec.kind;
    if (kind == row_bias || kind == col_bias || link.spec.adds()) {
      TILEGEMM_TRY(check_sum(!is_product && kind != scaled_add && is_exact(link.scale.re)));
    } else if (kind == relu || kind == clamp) {
      is_product = false;
    } else if (kind >= reduce_rows) {
      return TILEGEMM_REFUSAL(unsupported,
                              "batch_invariant takes no reduction, quantised C or functor of your own, since each "
                              "kernel may round those in its own way");
    } else if (kind != identity && kind != store) {
      is_product = true;
    }
  }
  return {};
}

inline Status check_invariance(const Arguments& arguments, const Program& program) {
  if (!arguments.options.batch_invariant) return {};
  const Signature& s = program.signature;
  if (s.masked || s.assembled || s.cut == Cut::k || arguments.a.is_complex)
    return TILEGEMM_REFUSAL(unsupported, "batch_invariant is for real, dense inputs, and for groups that do not cut k");
  const Candidate& first = program.list[0];
  if (!program.selection.is_automatic &&
      (!first.sums_in_order() || first.policy.split_k > 1 || first.policy.cluster_k > 1))
    return TILEGEMM_REFUSAL(unsupported,
                            "with batch_invariant a policy must add its terms in the order of k: on simt, mma or "
                            "wgmma, with no split_k or cluster_k, and on the inputs as they are");
  return check_roundings(arguments);
}

}  // namespace tilegemm::detail
