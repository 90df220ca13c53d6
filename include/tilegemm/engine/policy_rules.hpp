// The defaults and rules that policies have on every engine. An engine adds its own with `fill_defaults` and `check`.
#pragma once

#include <initializer_list>

#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/rule.hpp"

namespace tilegemm::detail {

constexpr void fill(int& number, int choice) {
  if (number == 0) number = choice;
}

constexpr void fill(Policy::Block& block, const Policy::Block& choice) {
  fill(block.m, choice.m);
  fill(block.n, choice.n);
  fill(block.k, choice.k);
}

// Defaults are worked out only for a policy that passes this.
constexpr bool has_numbers_in_range(const Policy& p) {
  for (const int number : {p.block.m, p.block.n, p.block.k, p.threads.m, p.threads.n, p.vector, p.stages, p.cluster.m,
                           p.cluster.n, p.split_k, p.cluster_k}) {
    if (number < 0 || number > max_policy_number) return false;
  }
  return p.split_tiles >= 0;
}

constexpr void fill_common_defaults(Policy& p, int element_bytes) {
  fill(p.vector, gcd(gcd(gcd(p.block.m, p.block.n), p.block.k), vector_bytes / element_bytes));
  fill(p.cluster.m, 1);
  fill(p.cluster.n, 1);
}

template <bool Report, Policy P, class In>
constexpr bool check_vector() {
  // clang-format off
  TILEGEMM_RULE(max(vector_bytes / bytes_of<In>, 4) % P.vector == 0, "vector must be 1, 2 or 4, or 8 for 16-bit inputs")
  TILEGEMM_RULE(P.block.m % P.vector == 0 && P.block.n % P.vector == 0 && P.block.k % P.vector == 0,
                "vector must divide block.m, block.n and block.k")
  return true;
  // clang-format on
}

template <bool Report, Policy P>
constexpr bool check_outputs_per_thread() {
  // clang-format off
  TILEGEMM_RULE(P.block.m * P.block.n <= 256 * P.threads.m * P.threads.n,
                "a thread can hold at most 256 outputs: use a smaller block or more threads")
  return true;
  // clang-format on
}

// For engines whose own threads load the inputs.
template <bool Report, Policy P>
constexpr bool check_lone_block() {
  // clang-format off
  TILEGEMM_RULE(P.threads.m * P.threads.n <= 1024, "threads.m * threads.n must be at most 1024")
  TILEGEMM_RULE(P.cluster.m * P.cluster.n == 1, "only the wgmma engine has clusters that share their loads")
  return true;
  // clang-format on
}

// For engines that lay their threads out to suit the product.
template <bool Report, Policy P, class Sig, int Stages>
constexpr bool check_streaming() {
  // clang-format off
  TILEGEMM_RULE(P.math == Math::native && !Sig::masked, "the panel and gemv engines take Math::native and dense views")
  TILEGEMM_RULES(check_lone_block, P)
  TILEGEMM_RULE(P.threads.m == 1 && P.threads.n == 256 && P.stages == Stages,
                "on panel and gemv threads must be {1, 256}, and stages 2 on panel and 1 on gemv")
  return true;
  // clang-format on
}

}  // namespace tilegemm::detail
