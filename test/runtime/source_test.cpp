// What only the C interface has: epilogues as source text, and policies as values.
#include "c_product.hpp"
#include "memory.hpp"

using namespace support;

namespace {

// Defines a struct both here and as text.
#define WITH_SOURCE(name, ...) \
  __VA_ARGS__;                 \
  constexpr const char* name = #__VA_ARGS__ ";"

// clang-format off
WITH_SOURCE(shift_source, struct Shift {
  const float* rows;
  float factor;
  float operator()(float x, tg::Coord at) const { return factor * x + rows[at.row] + static_cast<float>(at.col); }
});
WITH_SOURCE(turn_source, struct Turn {
  tg::Pair<> operator()(float x0, float x1, tg::Coord) const { return {-x1, x0}; }
});
WITH_SOURCE(blend_source, struct Blend {
  char weight;
  float operator()(float x0, float x1, tg::Coord) const { return x0 + weight * x1; }
});
// clang-format on

tilegemm_matrix c_matrix(const auto& view) {
  return tilegemm_matrix_of(TILEGEMM_F32, static_cast<int32_t>(view.layout), view.data(), view.rows(), view.cols(),
                            view.ld());
}

tilegemm_link with_members(tilegemm_link link, const auto& functor) {
  link.functor = &functor;
  link.functor_bytes = sizeof functor;
  return link;
}

void check_links(const tilegemm_policy* policy, int64_t cols, bool pairs) {
  const auto multiply = [&](SharedMemory& x, bool on_gpu) {
    const auto a = x.matrix<float>(70, 300);
    const auto b = x.matrix<float>(300, 90);
    const auto c = x.poisoned<float>(cols, 70).transposed();
    const Shift shift{x.numbers<float>(70), -2};
    const Blend blend{3};
    namespace ep = tg::epilogue;
    if (!on_gpu) {
      return pairs ? tg::testing::reference(
                         a, b, c, {},
                         ep::chain(shift, ep::Relu{}, ep::map_pairs(Turn{}), ep::combine_pairs(blend), shift))
                   : tg::testing::reference(a, b, c, {}, ep::chain(ep::Relu{}, shift));
    }
    CProduct product;
    product.a = c_matrix(a);
    product.b = c_matrix(b);
    product.c = c_matrix(c);
    product.options.policy = policy;
    const tilegemm_link shifting = with_members(source_link(TILEGEMM_SOURCE, shift_source, "Shift"), shift);
    product.links = {tilegemm_link_of(TILEGEMM_RELU), shifting};
    if (pairs) {
      product.links = {
          shifting, tilegemm_link_of(TILEGEMM_RELU), source_link(TILEGEMM_SOURCE_MAP_PAIRS, turn_source, "Turn"),
          with_members(source_link(TILEGEMM_SOURCE_COMBINE_PAIRS, blend_source, "Blend"), blend), shifting};
    }
    return tg::detail::from_c(product.run());
  };
  check_same([&](SharedMemory& x) { return multiply(x, true); }, [&](SharedMemory& x) { return multiply(x, false); });
}

}  // namespace

TEST_CASE("functors in source text get their members, and mix with shipped links") {
  check_links(nullptr, 90, false);
  check_links(nullptr, 45, true);
}

TEST_CASE("a policy is followed, and a plan gives it back with its defaults") {
  tilegemm_policy policy = tilegemm_policy_of(TILEGEMM_SIMT);
  policy.block_m = 32;
  policy.split_k = 3;
  check_links(&policy, 90, false);

  CProduct product;
  product.options.policy = &policy;
  tilegemm_policy planned = tilegemm_policy_of(TILEGEMM_GEMV);
  tilegemm_plan plan = tilegemm_empty_plan();
  plan.policy = &planned;
  check_ok(tilegemm_plan_gemm(&product.a, &product.b, &product.c, &product.options, &plan));
  CHECK((planned.engine == TILEGEMM_SIMT && planned.block_m == 32 && planned.split_k == 3 && planned.stages > 0));
}
