// The backend that calls libtilegemm.so.
#pragma once

#include <vector>

#include "tilegemm/backend/to_c.hpp"
#include "tilegemm/backend/typed.hpp"

namespace tilegemm::detail {

// Returns the plan that make(a tilegemm_plan*) describes.
template <class Make>
Plan plan_from_c(const Make& make) {
  tilegemm_policy policy = tilegemm_policy_of(0);
  tilegemm_plan plan = tilegemm_empty_plan();
  plan.policy = &policy;
  const Status status = from_c(make(&plan));
  Plan result{status, plan.workspace_bytes, from_c(policy)};
  result.decision.description = plan.description;
  return result;
}

namespace {  // NOLINT(misc-anonymous-namespace-in-header): files differ in what the null stream means
struct Library;
}  // namespace

template <std::same_as<Library> Place>
struct Backend<Place> {
  template <class Selector, CallSpec Spec, class Links, Purpose P>
  static Plan multiply(const Call& call) {
    Status status;
    const CMatrix a(call.a, Spec.a, status);
    CMatrix b(call.b, Spec.b, status);
    CMatrix odd;
    if (Spec.b.is_interleaved) b.values.odd = &odd.describe(*call.odd_b, Spec.b, status);
    const CMatrix c(call.c, Spec.c, status);
    tilegemm_matrix matrices[Spec.epilogue.links + 1];
    tilegemm_link links[Spec.epilogue.links + 1] = {};
    for (int i = 0; i < Spec.epilogue.links; ++i) links[i] = to_c(call.links[i], matrices[i], status);
    if (!status.ok()) return {status};
    tilegemm_options options = to_c(call.options, Selector::value.policy.math);
    options.links = links;
    options.link_count = Spec.epilogue.links;
    if constexpr (P == Purpose::plan) {
      return plan_from_c(
          [&](tilegemm_plan* plan) { return tilegemm_plan_gemm(&a.values, &b.values, &c.values, &options, plan); });
    } else {
      return {from_c(tilegemm_gemm(&a.values, &b.values, &c.values, &options))};
    }
  }

  template <InPlace Operation, Math M, ViewSpec A, ViewSpec B, bool Masked>
  static Status in_place(const InPlaceArguments& arguments) {
    Status status;
    const tilegemm_matrix a = to_c(arguments.a, A.element(), status);
    const tilegemm_matrix b = to_c(arguments.b, B.element(), status);
    const tilegemm_options options = to_c(arguments.options, M);
    TILEGEMM_TRY(status);
    return from_c((Operation == InPlace::solve ? tilegemm_solve : tilegemm_multiply_in_place)(&a, &b, &options));
  }

  template <Math M, ViewSpec A, ViewSpec B>
  static Plan plan_in_place(const InPlaceArguments& arguments) {
    Status status;
    const tilegemm_matrix a = to_c(arguments.a, A.element(), status);
    const tilegemm_matrix b = to_c(arguments.b, B.element(), status);
    const tilegemm_options options = to_c(arguments.options, M);
    if (!status.ok()) return {status};
    return plan_from_c([&](tilegemm_plan* plan) { return tilegemm_plan_solve(&a, &b, &options, plan); });
  }

  // The library runs the large products too.
  template <Math M, ElementType In, ElementType Out>
  static Status multiply_list(const ProductList& list, const Options& given, FunctionRef<Status(int64_t)> /*alone*/) {
    std::vector<tilegemm_product> products(list.count);
    for (int64_t i = 0; i < list.count; ++i) products[i] = to_c(list.products[i]);
    const tilegemm_options options = to_c(given, M);
    return from_c(
        tilegemm_gemm_list(products.data(), list.count, static_cast<int32_t>(In), static_cast<int32_t>(Out), &options));
  }

  template <ElementType E>
  static Status change_entries(const ErasedView& view, EntryChange change, const void* factor, const Options& given) {
    Status status;
    const tilegemm_matrix matrix = to_c(view, E, status);
    const tilegemm_options options = to_c(given);
    TILEGEMM_TRY(status);
    return from_c(tilegemm_change_entries(&matrix, static_cast<int32_t>(change), factor, &options));
  }

  template <ViewSpec X, ViewSpec To>
  static Status quantize(const ErasedView& from, const ErasedMatrix& codes, const Options& given) {
    Status status;
    const tilegemm_matrix x = to_c(from, X.element(), status);
    const CMatrix to(codes, To, status);
    const tilegemm_options options = to_c(given);
    TILEGEMM_TRY(status);
    return from_c(tilegemm_quantize(&x, &to.values, &options));
  }

  template <Math M, ViewSpec V>
  static int64_t prepared_bytes(const ErasedView& view) {
    Status status;
    const tilegemm_matrix input = to_c(view, V.element(), status);
    size_t bytes = 0;
    if (status.ok()) tilegemm_prepared_bytes(operand_of(view), &input, static_cast<int32_t>(M), &bytes);
    return static_cast<int64_t>(bytes);
  }

  template <Math M, ViewSpec V>
  static Status prepare(const ErasedView& view, const Workspace& memory, cudaStream_t stream,
                        Geometry::Planes& planes) {
    Status status;
    tilegemm_matrix input = to_c(view, V.element(), status);
    const tilegemm_options options = to_c({.stream = stream, .workspace = memory}, M);
    TILEGEMM_TRY(status);
    TILEGEMM_TRY(from_c(tilegemm_prepare(operand_of(view), &input, &options)));
    planes = {static_cast<char*>(input.prepared), (input.flags & TILEGEMM_PREPARED_ALONG_K) != 0};
    return {};
  }

 private:
  static int32_t operand_of(const ErasedView& view) { return view.name == 'A' ? TILEGEMM_A : TILEGEMM_B; }
};

}  // namespace tilegemm::detail
