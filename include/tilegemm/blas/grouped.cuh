// The blas routine for products of different sizes.
#pragma once

#include <vector>

#include "tilegemm/blas/general.cuh"

namespace tilegemm::blas {

// Group i is group_size[i] products C = alpha[i] * op(A) * op(B) + beta[i] * C of one size. The arrays a, b and c are
// in device memory, with a pointer for each product of each group in turn. All other arrays are on the host.
template <Math M = Math::native, class Flag, std::integral Size, class Scalar, class In, class Out>
[[nodiscard]] static Status gemm_grouped_batched(cudaStream_t stream, const Flag* transa, const Flag* transb,
                                                 const Size* m, const Size* n, const Size* k, const Scalar* alpha,
                                                 In* const* a, const Size* lda, In* const* b, const Size* ldb,
                                                 const Scalar* beta, Out* const* c, const Size* ldc,
                                                 std::int64_t group_count, const Size* group_size,
                                                 const Workspace& workspace = {}) {
  using namespace detail;
  constexpr ElementType in = element_type_of<std::remove_const_t<In>>;
  if constexpr (constexpr int rule = check_list<0>(in, element_type_of<Out>, M).rule; rule != 0) {
    static_cast<void>(&check_list<rule>);
    return {};
  } else {
    if (group_count < 0) return TILEGEMM_REFUSAL(invalid_argument, "group_count is negative");
    for (const void* array :
         std::initializer_list<const void*>{transa, transb, m, n, k, alpha, lda, ldb, beta, ldc, group_size}) {
      if (array == nullptr && group_count > 0)
        return TILEGEMM_REFUSAL(invalid_argument, "an array of the groups' arguments is a null pointer");
    }
    std::vector<ListedProduct> products(group_count);
    for (int64_t i = 0, first = 0; i < group_count; first += clamp<int64_t>(group_size[i++], 0, INT32_MAX)) {
      TILEGEMM_TRY(OpFlag(transa[i]).check("an entry of transa"));
      TILEGEMM_TRY(OpFlag(transb[i]).check("an entry of transb"));
      const auto matrix = [&](const auto* pointers, int64_t ld, OpFlag op) {
        return ListedMatrix{pointers == nullptr ? nullptr : static_cast<const void*>(pointers + first), ld,
                            op.is(Op::n) ? Layout::col_major : Layout::row_major};
      };
      products[i] = {m[i],
                     n[i],
                     k[i],
                     matrix(a, lda[i], transa[i]),
                     matrix(b, ldb[i], transb[i]),
                     matrix(c, ldc[i], Op::n),
                     convert<double>(alpha[i]),
                     convert<double>(beta[i]),
                     true,
                     group_size[i]};
    }
    const auto alone = [&](int64_t i) {
      const ListedProduct& p = products[i];
      return gemm_batched<M>(stream, transa[i], transb[i], p.m, p.n, p.k, p.alpha, static_cast<In* const*>(p.a.data),
                             p.a.ld, static_cast<In* const*>(p.b.data), p.b.ld, p.beta,
                             static_cast<Out* const*>(p.c.data), p.c.ld, p.batch_count, workspace);
    };
    return Backend<BlasPlace>::template multiply_list<M, in, element_type_of<Out>>(
        {products.data(), group_count, in, element_type_of<Out>}, {.stream = stream, .workspace = workspace}, alone);
  }
}

}  // namespace tilegemm::blas
