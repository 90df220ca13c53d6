// The defaults and rules that policies have on every engine. An engine adds its own with `fill_defaults` and `check`.
#pragma once

#include <initializer_list>

#include "tilegemm/core/kernel_spec.hpp"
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

constexpr void fill_common_defaults(Policy& p, int bytes) {
  fill(p.vector, gcd(gcd(gcd(p.block.m, p.block.n), p.block.k), vector_bytes / bytes));
  fill(p.cluster.m, 1);
  fill(p.cluster.n, 1);
}

template <int Report>
constexpr Flaw check_vector(const Policy& p, ElementType in) {
  TILEGEMM_RULE(max(vector_bytes / element_bytes(in), 4) % p.vector == 0,
                "vector must be 1, 2 or 4, or 8 for 16-bit inputs");
  TILEGEMM_RULE(p.block.m % p.vector == 0 && p.block.n % p.vector == 0 && p.block.k % p.vector == 0,
                "vector must divide block.m, block.n and block.k");
  return {};
}

template <int Report>
constexpr Flaw check_outputs_per_thread(const Policy& p) {
  TILEGEMM_RULE(p.block.m * p.block.n <= 256 * p.threads.m * p.threads.n,
                "a thread can hold at most 256 outputs: use a smaller block or more threads");
  return {};
}

// The rules of engines whose own threads load the inputs.
template <int Report>
constexpr Flaw check_lone_block(const Policy& p) {
  TILEGEMM_RULE(p.threads.m * p.threads.n <= 1024, "threads.m * threads.n must be at most 1024");
  TILEGEMM_RULE(p.cluster.m * p.cluster.n == 1, "only the wgmma engine has clusters that share their loads");
  return {};
}

// The rules of engines that lay their threads out to suit the product.
template <int Report>
constexpr Flaw check_streaming(const Policy& p, const Signature& s, int stages) {
  TILEGEMM_RULE(p.math == Math::native && !s.masked, "the panel and gemv engines take Math::native and dense views");
  TILEGEMM_RULES(check_lone_block<Report>(p));
  TILEGEMM_RULE(p.threads.m == 1 && p.threads.n == 256 && p.stages == stages,
                "on panel and gemv threads must be {1, 256}, and stages 2 on panel and 1 on gemv");
  return {};
}

}  // namespace tilegemm::detail
