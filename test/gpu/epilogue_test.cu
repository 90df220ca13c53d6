// The shipped epilogues and a device lambda on the GPU.
#include <tilegemm/tilegemm.cuh>

#include "support/cases.hpp"
#include "support/epilogue_cases.hpp"

namespace support {
namespace {

template <tg::Policy P>
struct RunWith {
  template <class A, class B, class C, class Functor>
  tg::Status operator()(const A& a, const B& b, const C& c, const Functor& functor) const {
    return tg::gemm<P>(a, b, c, {}, functor);
  }
};

// Returns false if this GPU or this build lacks the engine.
template <tg::Policy P>
bool check_lambda() {
  Product product =
      Runner{blank_product(Element::f16, Element::f32, "NNT"_form, tg::Math::native)}.product({136, 72, 64});
  product.integers = true;
  Trial trial(product);
  const Product& p = trial.product();
  const float scale = 4;
  const auto lambda = [scale] __device__(float x, tg::Coord /*at*/) { return scale * x; };
  const tg::Status status =
      tg::gemm<P>(p.a.view<__half, tg::Layout::row_major>(), p.b.view<__half, tg::Layout::row_major>(),
                  p.c.view<float, tg::Layout::col_major>(), {}, lambda);
  if (status.code() == tg::StatusCode::unsupported) return false;
  trial.product().options.alpha = scale;
  CHECK(status.ok());
  CHECK(trial.faults() == "");
  return true;
}

}  // namespace

TEST_CASE("the shipped epilogues compute their formulas") {
  constexpr tg::Policy policy{.block = {16, 16, 8}, .threads = {4, 8}};
  check_shipped_epilogues<float>(RunWith<policy>{});
  check_shipped_epilogues<double>(RunWith<policy>{});
}

TEST_CASE("an epilogue's factors may be in device memory") {
  check_factors_in_memory<double>(RunWith<tg::Policy{.block = {16, 16, 8}, .threads = {4, 8}}>{});
  constexpr tg::Policy hopper{.engine = tg::Engine::wgmma, .block = {64, 64}};
  const auto none = tg::row_major<__half>(nullptr, 8, 8);
  if (!tg::plan<hopper>(none, none, none).status.ok())
    return skip_kernel("wgmma needs an sm_90a build and a Hopper GPU");
  check_factors_in_memory<__half>(RunWith<hopper>{}, {136, 72, 64});
}

TEST_CASE("activations have a small relative error in their tails") {
  constexpr tg::Policy policy{.block = {16, 16, 8}, .threads = {4, 8}};
  check_activation_tails<float>(RunWith<policy>{});
  check_activation_tails<double>(RunWith<policy>{});
}

TEST_CASE("a device lambda is an epilogue on every engine") {
  CHECK(check_lambda<tg::Policy{.engine = tg::Engine::simt, .block = {32, 32, 8}}>());
  CHECK(check_lambda<tg::Policy{.engine = tg::Engine::mma, .block = {32, 32, 16}}>());
  if (!check_lambda<tg::Policy{.engine = tg::Engine::wgmma, .block = {64, 64}}>())
    skip_kernel("wgmma needs an sm_90a build and a Hopper GPU");
}

}  // namespace support
